"""The `focus` benchmark's measures, and what they come to over its seeds."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import sem
from sklearn.metrics import roc_auc_score

from benchmarks._bag_curves import Bagged
from pathal.core import metrics
from pathal.reports.html.page import Table
from pathal_worker.learning.model import Predictions

BUDGETS = (16, 32, 40, 80, 160, 320)
RELEASED, PLAIN, CLICKS = "released auto", "auto", "auto, clicks"
PEERS = ("attention MIL", "CLAM")
GRADING = ("accuracy", "AUC", "QWK")
TOP_PATCH = "top patch in the focus"
LIT = 0.5

Figures = dict[str, Any]
Case = dict[str, dict[str, np.ndarray]]  # By learner and measure, [seeds, budgets].


def grading(cohort: Bagged, probabilities: np.ndarray | None) -> dict[str, float]:
    """Every learner's grade is its median, so that the learners are compared and not the rules.

    `probabilities` are the test slides'. With no model yet, every class is as likely.
    """
    truth, count = cohort.truth[cohort.training :], len(cohort.scheme.classes)
    chances = np.full((len(truth), count), 1 / count) if probabilities is None else probabilities
    guess = (chances.cumsum(1) < 0.5).sum(1) if cohort.scheme.ordered else chances.argmax(1)
    scores = {"accuracy": (guess == truth).mean()}
    if cohort.scheme.ordered:
        scores["QWK"] = metrics.quadratic_kappa(metrics.confusion_matrix(truth, guess, count)) or 0
    elif count == 2:
        scores["AUC"] = roc_auc_score(truth, chances[:, 1])
    return scores


def pointing(cohort: Bagged, said: Predictions | None) -> dict[str, float]:
    """How right the attention and the map are on the test slides. A withheld map is dark."""
    rows = range(cohort.training, len(cohort.drawn))
    truth = [cohort.patch_class[cohort.drawn[row]] for row in rows]
    maps: list[np.ndarray]
    maps = [np.eye(1, cohort.patch_class.max() + 1).repeat(len(own), 0) for own in truth]
    if said and said.patch_probabilities:
        maps = [said.patch_probabilities[row] for row in rows]
    tops = [said.attention[row].argmax() if said else 0 for row in rows]
    lit = [own[:, 0] <= 1 - LIT for own in maps]
    positive = [at for at, own in enumerate(truth) if own.any()]
    negative = np.flatnonzero(cohort.truth[cohort.training :] == 0)
    chances = np.concatenate(maps)
    classes = np.concatenate(truth)[:, None] == np.arange(chances.shape[1])
    return {
        TOP_PATCH: float(np.mean([truth[at][tops[at]] > 0 for at in positive])),
        "foci that light up": float(np.mean([truth[at][lit[at]].any() for at in positive])),
        "negative slides that stay dark": float(np.mean([not lit[at].any() for at in negative])),
        "lit patches that are tumour": float(
            (np.concatenate(lit) & ~classes[:, 0]).sum() / max(1, np.concatenate(lit).sum())
        ),
        "area over the true area": float((1 - chances[:, 0]).sum() / (~classes[:, 0]).sum()),
        "tumour patches given their own class": float(
            (chances[:, 1:].argmax(1) == classes[:, 1:].argmax(1))[~classes[:, 0]].mean()
        ),
    }


def over_seeds(values: np.ndarray) -> Figures:
    error = sem(values) if len(values) > 1 else np.zeros_like(values[0])
    return {"mean": values.mean(axis=0).tolist(), "error": error.tolist()}


def table(case: Case) -> str:
    rows = [
        [name, learner, *map("{:.3f} ± {:.3f}".format, *over_seeds(values).values())]
        for learner, scores in case.items()
        for name, values in scores.items()
    ]
    header = ["", "Readings", *map(str, BUDGETS)]
    return Table(header, sorted(rows, key=lambda row: row[0])).as_markdown()


def saving(case: Case, learner: str) -> Figures:
    """The bar is the released best of each score. Missing it counts as twice the last budget."""
    released = {name: values.mean(axis=0) for name, values in case[RELEASED].items()}
    reached = {name: case[learner][name].mean(0) >= own.max() for name, own in released.items()}

    def first(is_reached: np.ndarray) -> int | None:
        return BUDGETS[is_reached.argmax()] if is_reached.any() else None

    readings = first(np.all([*reached.values()], axis=0))
    needed = max(BUDGETS[own.argmax()] for own in released.values())
    return {
        "bar": {name: float(own.max()) for name, own in released.items()},
        "readings_by_score": {name: first(own) for name, own in reached.items()},
        "readings": readings,
        "times_fewer": needed / (readings or 2 * BUDGETS[-1]),
    }


def least_lead(case: Case, learner: str, others: tuple[str, ...]) -> str:
    """Where it does worst against them, paired by seed."""
    return _least(
        (own[:, at] - case[other][name][:, at], f"{name} at {budget}, over {other}")
        for name, own in _grading(case, learner)
        for other in others
        for at, budget in enumerate(BUDGETS)
    )


def least_gain(case: Case, learner: str) -> str:
    """Where more readings do it least good."""
    return _least(
        (own[:, late] - own[:, early], f"{name} from {BUDGETS[early]} to {BUDGETS[late]}")
        for name, own in _grading(case, learner)
        for early, late in combinations(range(len(BUDGETS)), 2)
    )


def _grading(case: Case, learner: str) -> list[tuple[str, np.ndarray]]:
    return [(name, own) for name, own in case[learner].items() if name in GRADING]


def _least(gaps: Iterator[tuple[np.ndarray, str]]) -> str:
    gap, where = min(gaps, key=lambda each: each[0].mean())
    return "{mean:+.3f} ± {error:.3f}".format(**over_seeds(gap)) + f" ({where})"
