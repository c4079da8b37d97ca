"""The rows of lists and exports."""
