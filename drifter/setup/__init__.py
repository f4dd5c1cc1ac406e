"""Getting a project ready: `init`, `doctor` and `names`."""
