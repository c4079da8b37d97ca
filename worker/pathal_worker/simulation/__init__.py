"""Replay rounds on a labelled cohort, with a simulated reader."""
