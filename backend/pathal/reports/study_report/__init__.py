"""The study report: what a paper needs, with no name of a patient, slide or reader."""
