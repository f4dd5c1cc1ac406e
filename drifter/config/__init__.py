"""Finding, reading and checking drifter.yaml."""
