"""Starting an agent, and reading what it did from its output."""
