"""A call in, the server's own answer out, or else a miss that says why there is none. No I/O.

Replay never gives an answer that the server would not have given. A server's answer depends on the request and on
the writes that came before it, so a recorded answer is used only where both are the same, or where a named rule shows
that the difference cannot matter.

The words, as the code and the docs use them:

    recording  the calls of one session, with their results
    request    a call in the form that matching uses; its *key* is equal for two spellings of it     request.py
    role       what an argument is for, which says whether another value is the same request        roles.py
    entry      one recorded call, at its place in its recording                                     index.py
    history    the writes so far, in order; its *state* is a hash of them                           index.py
    reach      a write reaches a call if it may change that call's answer                           reach.py
    world      the data that a server started from; recordings that contradict are of two worlds    worlds.py
    library    all the recordings and manifests that a task can draw on                             library.py
    source     something that can answer: the recordings, a sandbox, a live server                  source.py
    miss       a call that no source answers, with the rule that stopped it                         miss.py

Start at replayer.py, which takes a call through the sources, and then read matcher.py.
"""
