"""HTTP concerns that all features share."""
