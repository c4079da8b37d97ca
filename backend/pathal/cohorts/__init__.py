"""One reader of manifests and folders, shared by import, simulate and audit."""

from pathal.cohorts.reading import read_cohort
from pathal.cohorts.schemas import Cohort, CohortOptions, Entry, Problem

__all__ = ["Cohort", "CohortOptions", "Entry", "Problem", "read_cohort"]
