"""Calls, trajectories and manifests; shapes and redaction; the corpus and fixture formats."""
