"""How the kernel learner fills a round's confident and noisy sets."""

import numpy as np

from pathal.core.round_settings import Decision, Standing
from pathal_worker.learning.auto.judge import LIKELY_WRONG
from pathal_worker.learning.model import Predictions
from pathal_worker.learning.selection import Selection
from pathal_worker.learning.state import Doubles, Integers

SURE = 0.98
# A class gets one pseudo-label, and this many more for each that the other classes get.
MAX_LEAD = 2


def pseudo_label(selection: Selection, count: int, predictions: Predictions) -> None:
    """Up to `count` slides of which the model is sure. Classes take turns, the surest first."""
    candidates, confidence = selection.undecided(Standing.UNLABELLED), predictions.confidence
    rows = candidates[confidence[candidates] >= SURE]
    rows = rows[np.argsort(-confidence[rows], kind="stable")]
    rows = rows[_in_turns(predictions.label[rows])]
    for row in rows[:count].tolist():
        selection.decisions[row] = Decision.CONFIDENT
    if selection.settings.confident and len(rows) < min(count, len(candidates)):
        selection.notes.append(
            f"The model was sure enough of only {len(rows)} of the {count} slides asked for."
        )


def _in_turns(labels: Integers) -> Integers:
    """Positions, a class at a time. Those that would let one class swamp the rest are left out."""
    turn, limit = np.empty_like(labels), np.empty_like(labels)
    for label in np.unique(labels):
        own = labels == label
        turn[own], limit[own] = np.arange(own.sum()), MAX_LEAD * (~own).sum()
    kept = np.flatnonzero(turn <= limit)
    return kept[np.argsort(turn[kept], kind="stable")]


def flag(selection: Selection, count: int, doubt: Doubles) -> None:
    """The most doubtful labels. Unless a size was asked for, only those that are likely wrong."""
    rows = selection.undecided(Standing.LABELLED)
    if selection.settings.noisy is None:
        rows = rows[doubt[rows] > LIKELY_WRONG]
    selection.flag_among(rows, count, doubt)
