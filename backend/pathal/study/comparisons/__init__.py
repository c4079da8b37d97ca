"""Comparing encoders on the labels so far. A comparison changes no slide's features."""
