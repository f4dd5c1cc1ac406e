"""Drift, costs and ready-made tasks from the transcripts that Claude Code keeps."""
