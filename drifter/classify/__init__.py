"""What a tool, an argument or a statement is taken to be. `drifter names` prints it, and the config overrides it."""
