"""Generated slides, for the demo, tests and benchmarks. None of them shows a patient's biopsy."""
