"""Replay on a transport."""
