"""One-off measurements: the reader study, spot checks and the sealed set."""
