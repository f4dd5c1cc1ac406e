"""Putting past turns to another model."""
