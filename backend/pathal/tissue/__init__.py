"""The tissue that was found on each slide, for an admin to look over and to correct."""
