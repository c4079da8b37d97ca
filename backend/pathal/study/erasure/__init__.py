"""Erasing a patient who has withdrawn."""
