"""Rounds of active learning: their settings, results, pseudo-labels and noisy pool."""
