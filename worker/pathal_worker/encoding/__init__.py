"""Turning patches into features, and keeping them."""
