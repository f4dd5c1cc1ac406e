"""The corpus: sessions as `observe` keeps them, with each value replaced by a token."""
