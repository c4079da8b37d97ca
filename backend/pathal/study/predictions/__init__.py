"""Grading new slides with a round's model. The answers never become labels."""
