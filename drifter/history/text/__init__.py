"""The commands that keep text: `recall`, `why` and `judge`."""
