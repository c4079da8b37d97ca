"""Long measurements, kept out of the test suite."""
