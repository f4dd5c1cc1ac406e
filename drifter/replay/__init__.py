"""A request in, a reply out, with no I/O."""
