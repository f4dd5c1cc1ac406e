"""JSON Schema as servers really write it: reading it, and checking a value against it."""
