"""What the history shows, as documents."""
