"""Patients and slides: registration, the split, and what the viewer is sent."""
