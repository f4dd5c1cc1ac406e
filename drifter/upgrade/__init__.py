"""Seeing a new version of a server whole: its manifest (`diff`), and its results for the recorded calls (`verify`)."""
