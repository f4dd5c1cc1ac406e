"""Launching agents, reading their output and editing their config files."""
