"""Scores by group, and whether a score comes from telling the groups apart."""

from collections.abc import Mapping, Sequence

import numpy as np

from pathal.core import intervals
from pathal.core.evaluation.answers import Answers
from pathal.core.evaluation.grouping import Grouping, group_by
from pathal.core.evaluation.ranking import auroc
from pathal.core.evaluation.schemas import Breakdown, GroupScores, Scores
from pathal.core.intervals import Doubles, Estimate, Integers
from pathal.core.labels import LabelScheme
from pathal.core.metrics import score_estimate

SITE, SCANNER = "Site", "Scanner"  # Their values are names, even if they look like numbers.
FOLDS = 5
LEAST_FALL = 0.05  # Of the AUROC within groups, to be worth a warning.

Columns = Mapping[str, Sequence[str | None]]


def scores_of(answers: Answers) -> Scores:
    truth, predicted, patient = answers.truth, answers.predicted, answers.patient
    # With one class, always giving it would look perfect.
    balanced = intervals.mean(truth == predicted, patient, truth) if np.ptp(truth) else None
    if balanced and not np.ptp(predicted):  # One answer for all scores the same on any slides.
        balanced = Estimate(value=balanced.value, low=None, high=None)
    return Scores(
        score=score_estimate(truth, predicted, patient, answers.scheme),
        balanced_accuracy=balanced,
        auroc=auroc(answers.cuts, patient),
    )


def groupings(columns: Columns, patient: Integers) -> dict[str, Grouping]:
    found = {
        heading: group_by(values, patient, is_kept=heading not in (SITE, SCANNER))
        for heading, values in columns.items()
    }
    return {heading: grouping for heading, grouping in found.items() if grouping}


def group_scores(grouping: Grouping, answers: Answers) -> list[GroupScores]:
    rows = []
    for name, groups, folded in grouping.rows:
        inside = np.isin(grouping.group, groups)
        part = answers[inside]
        scores = scores_of(part)
        if groups[1:]:  # Folded groups must not be compared with each other.
            within = auroc(part.cuts, part.patient, grouping.group[inside])
            scores = Scores(score=scores.score, balanced_accuracy=None, auroc=within)
        labels = np.bincount(part.truth, minlength=len(answers.scheme.classes)).tolist()
        rows.append(
            GroupScores(
                name=name, folded=folded, patients=part.patients, labels=labels, scores=scores
            )
        )
    return rows


def breakdown(column: str, grouping: Grouping, answers: Answers) -> Breakdown:
    group = grouping.group
    alone = group_alone(answers.scheme, answers.truth, answers.patient, group)
    overall, inner = (auroc(answers.cuts, answers.patient, each) for each in (None, group))
    return Breakdown(
        column=column,
        groups=group_scores(grouping, answers),
        alone=alone,
        auroc_within=inner,
        confounded=_above_chance(alone.auroc) and _falls(overall, inner),
    )


def site_alone(
    scheme: LabelScheme, truth: Integers, patient: Integers, sites: Sequence[str | None]
) -> tuple[float | None, list[str]]:
    """The score of guessing the label from the site, and a note if the site tells something."""
    site = intervals.numbered([name or "" for name in sites])
    if not site.any():
        return None, []
    found = group_alone(scheme, truth, intervals.numbered(patient), site)
    if not (found.score and found.auroc and _above_chance(found.auroc)):
        return found.score.value if found.score else None, []
    metric = "a QWK" if scheme.ordered else "an accuracy"
    return found.score.value, [
        f"The site alone predicts the label, with {metric} of {found.score.value:.3f} and an AUROC "
        f"of {found.auroc.value:.3f}. A model may learn the site, and then doubt right labels that "
        "are rare there."
    ]


def group_alone(scheme: LabelScheme, truth: Integers, patient: Integers, group: Integers) -> Scores:
    """Each slide gets the shares of the labels in its group, among the patients of other folds.

    Every group also counts one slide of the whole cohort, which is all that an unseen one has.
    """
    labels, fold = np.eye(len(scheme.classes))[truth], folds_of(truth, patient)
    shares = np.empty_like(labels)
    for held_out in (fold == each for each in range(FOLDS)):
        counts = intervals.totals_by(group, labels * ~held_out[:, None])
        overall = counts.sum(axis=0) + 1e-9
        counts += overall / overall.sum()
        shares[held_out] = (counts / counts.sum(axis=1, keepdims=True))[group[held_out]]
    guesses = Answers(scheme, truth, labels_from(shares, scheme), shares, patient)
    # A fold with many positives is guessed from few, so pairs across folds would score too low.
    return scores_of(guesses).model_copy(update={"auroc": auroc(guesses.cuts, patient, fold)})


def folds_of(truth: Integers, patient: Integers) -> Integers:
    """Each slide's. Patients are dealt out in the order of their highest class, with a seed."""
    highest = intervals.highest_by(patient, truth)
    order = np.lexsort([np.random.default_rng(0).random(len(highest)), highest])
    return np.asarray(np.argsort(order)[patient] % FOLDS)


def labels_from(probabilities: Doubles, scheme: LabelScheme) -> Integers:
    """The median grade, or the likeliest class."""
    median = (probabilities.cumsum(axis=1) < 0.5).sum(axis=1)
    return np.asarray(median if scheme.ordered else probabilities.argmax(axis=1))


def _above_chance(area: Estimate | None) -> bool:
    return area is not None and area.low is not None and area.low > 0.5


def _falls(overall: Estimate | None, within: Estimate | None) -> bool:
    """Where each group has one class, nothing shows that the model knows more than the group."""
    if overall is None or overall.value < 0.5 + LEAST_FALL:
        return False
    return within is None or within.value <= overall.value - LEAST_FALL
