"""Reaching real servers: to list their tools, to send them calls again, and to answer what the recordings lack."""
