"""Tables from the history: sums, dollars, quota and lenses."""
