"""Changing what a running study asks."""
