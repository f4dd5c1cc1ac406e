"""`drifter observe`: the bytes that a proxy forwards go in, and calls come out."""
