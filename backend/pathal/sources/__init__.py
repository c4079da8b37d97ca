"""A lab's files: slides and their tiles, and manifests. It knows no database."""
