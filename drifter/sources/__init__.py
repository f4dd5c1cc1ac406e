"""Where a project's tools and answers come from: its fixtures, its corpus and its live servers."""
