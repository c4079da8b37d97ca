"""How `auto` fills a round's three sets."""

from dataclasses import replace

import numpy as np

from pathal.rounds.settings import Decision
from pathal_worker.learning.auto.batch import rank_by_information
from pathal_worker.learning.auto.judge import LIKELY_WRONG
from pathal_worker.learning.auto.ridge import Doubles
from pathal_worker.learning.model import Predictions
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.selection import Selection
from pathal_worker.learning.state import CohortState, Floats, Integers, Standing

SURE = 0.98


def without_pseudo_labels(state: CohortState) -> CohortState:
    """They are decided afresh, and are never trained on."""
    standing = state.standing.copy()
    standing[state.rows(Standing.PSEUDO_LABELLED)] = Standing.UNLABELLED
    standing[state.rows(Standing.RETURNED)] = Standing.WAITING
    target = np.where(standing == state.standing, state.target, -1)
    return replace(state, standing=standing, target=target)


def queue(
    selection: Selection, count: int, points: Floats, unsure: Doubles, *, with_pool: bool
) -> None:
    def rank(rows: Integers) -> Ranking:
        covered = points[np.setdiff1d(selection.state.covered, rows)]
        return rank_by_information(points[rows], unsure[rows], covered, count, selection.rng)

    selection.queue(count, rank, with_pool=with_pool)


def pseudo_label(selection: Selection, count: int, predictions: Predictions) -> None:
    """Up to `count` slides of which the model is sure. Classes take turns, the surest first."""
    candidates, confidence = selection.undecided(Standing.UNLABELLED), predictions.confidence
    rows = candidates[confidence[candidates] >= SURE]
    rows = rows[np.argsort(-confidence[rows], kind="stable")]
    labels, turn = predictions.label[rows], np.empty(len(rows), np.int64)
    for label in np.unique(labels):
        turn[labels == label] = np.arange(np.sum(labels == label))
    for row in rows[np.argsort(turn, kind="stable")][:count].tolist():
        selection.decisions[row] = Decision.CONFIDENT
    if selection.settings.confident and len(rows) < min(count, len(candidates)):
        selection.notes.append(
            f"The model is sure enough to pseudo-label {len(rows)} of the {count} slides asked for."
        )


def flag(selection: Selection, count: int, doubt: Doubles) -> None:
    """The most doubtful labels. Unless a size was asked for, only those that are likely wrong."""
    rows = selection.undecided(Standing.LABELLED)
    if selection.settings.noisy is None:
        rows = rows[doubt[rows] > LIKELY_WRONG]
    selection.flag_among(rows, count, doubt)
