"""Finding what changed in the history, and telling the user of it."""
