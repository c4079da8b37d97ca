"""Who did what and when, by opaque ids only."""
