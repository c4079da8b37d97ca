"""From a file to the patches that stand for it, with a check of its quality. No torch."""
