"""Figures about a study as a whole."""
