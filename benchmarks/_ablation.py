"""`auto` with one part taken out at a time. The product has no switches for these."""

import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.stats import sem

from benchmarks._curves import Case
from pathal_worker.learning.auto import batch, detecting, judge
from pathal_worker.learning.ranking import Ranking

ROUNDS = 4


def _variants(*, for_bags: bool) -> dict[str, AbstractContextManager[Any]]:
    rank, cross_fit = vars(batch)["rank_by_information"], vars(detecting)["_cross_fit"]

    def at_random_first(points: Any, unsure: Any, covered: Any, *others: Any) -> Any:
        return rank(points, unsure, covered, *others) if len(covered) else Ranking(unsure)

    def by_uncertainty(points: Any, unsure: Any, covered: Any, *others: Any) -> Any:
        return Ranking(unsure) if len(covered) else rank(points, unsure, covered, *others)

    def by_spread(points: Any, unsure: Any, *others: Any) -> Any:
        return rank(points, np.ones_like(unsure), *others)

    def blind(sample: Any, has: Any, *others: Any) -> Any:
        return cross_fit(sample, np.zeros_like(has), *others)

    variants: dict[str, AbstractContextManager[Any]] = {
        "A random first batch": patch.object(batch, "rank_by_information", at_random_first),
        "Later batches by uncertainty alone": patch.object(
            batch, "rank_by_information", by_uncertainty
        ),
        "Later batches by spread alone": patch.object(batch, "rank_by_information", by_spread),
        "Every label trusted": patch.multiple(judge, MIN_WEIGHT=1, LIKELY_WRONG=2),
    }
    if for_bags:
        variants["No detectors"] = patch.object(detecting, "_cross_fit", blind)
    return variants


def ablate(case: Case) -> dict[str, Any]:
    """The mean score over the first rounds, and what each change does to it. Only with noise."""
    if not case.noise:
        return {}
    for_bags = any(len(slide.patches) > 1 for slide in case.cohort.slides)
    whole = case.curves("auto", ROUNDS).mean(axis=1)
    found = {"auto": whole.mean()}
    for name, change in _variants(for_bags=for_bags).items():
        # A changed method's rounds must not be cached as the real one's.
        with change, tempfile.TemporaryDirectory() as scratch:
            lead = case.curves("auto", ROUNDS, Path(scratch)).mean(axis=1) - whole
        found[name] = {"lead": lead.mean(), "error": sem(lead)}
    return found
