"""How well `auto` learns the same labels from different features. It needs no database."""

from dataclasses import replace

import numpy as np

from pathal.core import metrics
from pathal.core.errors import PathalError
from pathal.core.intervals import jackknife_margin
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, no_progress
from pathal.core.round_settings import RoundSettings, Standing
from pathal.study.comparisons.schemas import FOLDS, Gain
from pathal_worker.learning.bags import Bags
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState, Integers
from pathal_worker.simulation.folds import rows_by_key, stratify

# If fewer patients all favour one side, a sign test still gives p > 0.05.
MIN_DIFFERING_PATIENTS = 6
_ONLY_TRAIN = RoundSettings(informative=0, confident=0, noisy=0)


def cross_validate(
    bags: Bags, state: CohortState, scheme: LabelScheme, progress: Progress = no_progress
) -> Integers:
    """Each slide's class by a model that has seen no slide of its patient.

    Every slide of `state` is labelled. The folds depend on `state` alone.
    """
    fold = stratify(state.target, state.patient, FOLDS, _ONLY_TRAIN.seed)
    predicted = np.empty_like(state.target)
    for number in range(FOLDS):
        progress("Cross-validating", number / FOLDS)
        unseen = fold == number
        own = replace(
            state,
            standing=np.where(unseen, Standing.HELD_OUT, state.standing),
            target=np.where(unseen, -1, state.target),
        )
        result = run_round(bags, own, scheme, _ONLY_TRAIN, explain=False)
        if result.predictions is None:
            raise PathalError("A fold has labels of only one class. Grade more slides first.")
        predicted[unseen] = result.predictions.label[unseen]
    return predicted


def gain(state: CohortState, before: Integers, after: Integers, scheme: LabelScheme) -> Gain:
    """The score of `after` less that of `before`, with a paired jackknife over patients."""
    truth, class_count = state.target, len(scheme.classes)

    def confusions(rows: list[int] | slice) -> Integers:
        both = before[rows], after[rows]
        return np.stack([metrics.confusion_matrix(truth[rows], own, class_count) for own in both])

    def difference(both: Integers) -> float:
        old, new = np.array([metrics.score_of(own, scheme) for own in both], dtype=float)
        return float(new - old)

    whole = confusions(slice(None))
    value, margin = difference(whole), None
    differ = before != after if scheme.ordered else (before == truth) != (after == truth)
    if len(set(state.patient[differ])) >= MIN_DIFFERING_PATIENTS:
        patients = rows_by_key(state.patient.tolist())
        margin = jackknife_margin(
            np.array([difference(whole - confusions(own)) for own in patients])
        )
    if margin is None:
        return Gain(value=value, low=None, high=None)
    return Gain(value=value, low=value - margin, high=value + margin)
