"""An `Evaluation` as sections of a page, alike for test, sealed and outside slides."""
