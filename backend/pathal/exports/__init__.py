"""Results in the forms that a lab uses."""
