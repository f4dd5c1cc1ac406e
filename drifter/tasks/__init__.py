"""Making tasks: from a prompt, and from the workflows that recur in recordings."""
