"""PAC labelling (Candès, Ilyas and Zrnic, 2025), with every choice made in hindsight.

The learner is trained on random readings, and then trusted as far as a uniform sample allows. The
sample is drawn without replacement and gets pathal's exact bound at the whole 5%, and its slides
count as read. All of that saves readings over the paper's bounds.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import hypergeom

from pathal.core.finishing import CONFIDENCE, Goal, Knowledge, bound
from pathal.core.finishing.doubt import doubts_of
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import Integers
from pathal_worker.simulation.finishing import Study

TRAINING_SHARES = (0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3)
TOLERANCES = (*range(10), *range(10, 30, 2), *range(30, 100, 5))


def readings(study: Study) -> np.ndarray:
    """[with and without pathal's doubt by patient, TRAINING_SHARES, TOLERANCES]: the mean count."""
    answers = study.fold.answers
    order, found = stream(study.settings.seed, "random readings").permutation(len(answers)), []
    for share in TRAINING_SHARES:
        study.read(order[: round(share * len(order))])
        known, _ = study.round()
        both = known, replace(known, patient=None)
        found.append([_by_tolerance(study.goal, each, answers) for each in both])
    return np.swapaxes(found, 0, 1)


def _by_tolerance(goal: Goal, known: Knowledge, answers: Integers) -> list[float]:
    """The mean over all samples: the walk passes error j if at most k of the first j are drawn."""
    rows, allowed = doubts_of(goal, known).rows, goal.allowed(len(answers))
    counts = [float(len(answers) - min(allowed, len(rows)))] * len(TOLERANCES)
    if known.predicted is None:
        return counts
    places = np.flatnonzero(goal.errors(known.scheme)[known.predicted[rows], answers[rows]])
    stretches = np.diff(places, prepend=0, append=len(rows))
    for at, tolerance in enumerate(each for each in TOLERANCES if each + allowed < len(rows)):
        sample = bound.smallest_sample(len(rows), tolerance, allowed, 1 - CONFIDENCE)
        drawn, errors = np.arange(tolerance + 1)[:, None], np.arange(len(stretches))
        passed = np.exp(hypergeom.logpmf(drawn, len(rows), errors, sample)).sum(axis=0)
        counts[at] = len(answers) - (passed @ stretches) * (1 - sample / len(rows))
    return counts
