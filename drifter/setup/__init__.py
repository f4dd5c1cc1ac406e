"""Getting a project ready for an experiment: its config, its tasks and their recordings."""
