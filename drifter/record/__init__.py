"""Messages in, trajectories out."""
