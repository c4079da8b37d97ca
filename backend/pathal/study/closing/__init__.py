"""The end of a project: archiving it, and deleting it."""
