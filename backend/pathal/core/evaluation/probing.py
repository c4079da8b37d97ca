"""The site check on training slides: how do labels learnt in some groups carry over to another?

To train the round's model again for each group of each column would take many rounds' time. A
*probe* stands in for it: Fisher's linear discriminant on slides' mean features. It is scored twice,
with patients left out and with a whole group left out, so that like is compared with like.
"""

import numpy as np
from scipy.special import softmax

from pathal.core.evaluation.answers import Answers
from pathal.core.evaluation.groups import (
    FOLDS,
    Columns,
    breakdown,
    folds_of,
    group_scores,
    groupings,
    labels_from,
    scores_of,
)
from pathal.core.evaluation.ranking import auroc
from pathal.core.evaluation.schemas import ProbedColumn, Probing
from pathal.core.intervals import Doubles, Integers, numbered
from pathal.core.labels import LabelScheme

MIN_SLIDES = 20


def probe(
    scheme: LabelScheme, points: Doubles, truth: Integers, patients: Integers, columns: Columns
) -> Probing | None:
    """`points` is [slides, features], and must owe nothing to the labels.

    None with too few slides, or with no column to compare.
    """
    patient = numbered(patients)
    if len(truth) < MIN_SLIDES or not (grouped := groupings(columns, patient)):
        return None
    centred = points - points.mean(axis=0)

    def without(part: Integers) -> Answers:
        chances = _cross_validated(centred, truth, part, patient, len(scheme.classes))
        return Answers(scheme, truth, labels_from(chances, scheme), chances, patient)

    seen, probed = without(folds_of(truth, patient)), []
    for heading, grouping in grouped.items():
        row_of = {own: at for at, row in enumerate(grouping.rows) for own in row.groups}
        # One row may hold every slide, and would leave nothing to train on.
        rows = np.array([row_of[own] for own in grouping.group.tolist()])
        unseen = without(rows if rows.any() else numbered(grouping.group) % FOLDS)
        probed.append(
            ProbedColumn(
                seen=breakdown(heading, grouping, seen),
                left_out=[each.scores for each in group_scores(grouping, unseen)],
                left_out_auroc_within=auroc(unseen.cuts, patient, grouping.group),
            )
        )
    return Probing(slides=len(truth), scores=scores_of(seen), columns=probed)


def at_most_slides(patient: Integers, most: int) -> Integers:
    """The rows of a seeded sample of patients, of whom the last may be cut short."""
    turn = np.random.default_rng(0).permutation(patient.max(initial=0) + 1)
    return np.sort(np.argsort(turn[patient], kind="stable")[:most])


def _cross_validated(
    points: Doubles, truth: Integers, part: Integers, patient: Integers, class_count: int
) -> Doubles:
    """Each part's class probabilities, from a fit to the slides of all other patients.

    Classes count alike. The pooled covariance is shrunk towards its mean variance, as if there were
    one more slide for each feature.
    """
    width, scatter = points.shape[1], points.T @ points
    labels = np.eye(class_count)[truth]
    sums, chances = labels.T @ points, np.full(labels.shape, 1 / class_count)
    for inside in (part == each for each in np.unique(part)):
        gone = np.isin(patient, patient[inside])
        counts = labels[~gone].sum(axis=0)
        if not (known := counts > 0).any():
            continue
        means = (sums - labels[gone].T @ points[gone])[known] / counts[known, None]
        spread = scatter - points[gone].T @ points[gone] - (means.T * counts[known]) @ means
        spread += np.eye(width) * (spread.trace() / counts.sum() + 1e-9)
        weights = np.linalg.solve(spread / (counts.sum() + width), means.T)
        odds = np.full((inside.sum(), class_count), -np.inf)
        odds[:, known] = points[inside] @ weights - (means.T * weights).sum(axis=0) / 2
        chances[inside] = softmax(odds, axis=1)
    return chances
