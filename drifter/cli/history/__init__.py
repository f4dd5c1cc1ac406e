"""The actions of `history`."""
