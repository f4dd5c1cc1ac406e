"""The experiment: arms, verdicts and blame."""
