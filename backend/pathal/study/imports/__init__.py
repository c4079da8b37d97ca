"""Bringing slides, patients and labels into a project, and taking an import back."""
