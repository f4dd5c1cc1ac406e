"""Sandboxes: real servers on data that is disposable, so that they may be sent any call.

With `sandbox: true` the user says that the server is disposable as it stands. With `sandbox: {folder: …}` Drifter
makes it so: the server works on a copy of the folder (copy.py), the folder's path is swapped for the copy's in all
that passes (relocate.py), and what the run changed there is its end state (deltas.py). pool.py hands them out.
"""
