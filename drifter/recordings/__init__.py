"""Finding a project's recordings, in its fixtures or its corpus, and opening them for replay."""
