"""The whole loop in a scratch folder."""
