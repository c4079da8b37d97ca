"""A project's slides and patients: their files, features, state and sides."""
