"""One-off measurements: the reader study and the sealed set."""
