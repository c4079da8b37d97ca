"""A file for each topic."""
