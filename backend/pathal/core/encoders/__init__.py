"""Which encoder a project uses, and on which patches. Nothing here loads a model."""
