"""One reader of manifests and folders, shared by import, simulate and audit."""

from pathal.sources.manifests.parsing import read_cohort
from pathal.sources.manifests.schemas import Cohort, CohortOptions, Entry, Problem, Setting

__all__ = ["Cohort", "CohortOptions", "Entry", "Problem", "Setting", "read_cohort"]
