"""Planted wrong labels: how well `pathal audit` ranks them, against cleanlab.

cleanlab gets out-of-fold probabilities from logistic regression on the points that `auto` uses,
and then the audit's own. In each case it has whichever penalty and scoring method serve it best.
"""

from typing import Any, cast

import numpy as np
from cleanlab.count import num_label_issues
from cleanlab.rank import get_label_quality_scores
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_predict

from benchmarks._cohorts import cohort_parser, cohorts, in_processes
from pathal.core.round_settings import RoundSettings, Standing
from pathal.reports.html.page import Table
from pathal_worker.learning.auto.describing import plain_points
from pathal_worker.learning.auto.judge import Judge
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import CohortState, Doubles, Flags, Floats, Integers
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.plan import NoiseKind
from pathal_worker.simulation.reader import reader_labels

PLANTED = [("uniform", 0.15), ("uniform", 0.3), ("neighbour", 0.15)]
PLANTED += [("ambiguous slides", 0.15), ("by patient", 0.15)]
INVERSE_PENALTIES = (0.1, 0.3, 1, 3, 10, 30)
METHODS = ("self_confidence", "normalized_margin")
FOLDS = 5
FLOOR = 0.01  # Added to each shortfall, so that one perfect case cannot decide their mean.


def plant(cohort: LabelledCohort, points: Floats, kind: str, share: float, seed: int) -> Integers:
    """Errors among ambiguous slides depend on the features, which the audit assumes none do."""
    truth, classes, rng = cohort.truth, len(cohort.scheme.classes), stream(seed, "reader")
    if kind in ("uniform", "neighbour"):
        return reader_labels(truth, cohort.scheme, share, cast(NoiseKind, kind), rng)
    if kind == "by patient":
        patients = cohort.patient.max() + 1
        is_hit = rng.permutation(patients) < max(1, round(share * patients))
        shift = is_hit * rng.integers(1, classes, patients)
        return np.asarray((truth + shift[cohort.patient]) % classes)
    # A slide is misread as the class that it most resembles, as often as it resembles that class.
    looks = np.zeros((len(truth), classes))
    looks[:, np.unique(truth)] = _out_of_fold(points, truth, 1, _folds(truth, None, seed))
    looks[np.arange(len(truth)), truth] = 0
    pull = looks.max(axis=1) + 1e-9
    wrong = rng.choice(len(truth), round(share * len(truth)), replace=False, p=pull / pull.sum())
    return np.where(np.isin(np.arange(len(truth)), wrong), looks.argmax(axis=1), truth)


def _folds(labels: Integers, patient: Integers | None, seed: int) -> list[Any]:
    """Manifests are often sorted by true class, which unshuffled folds would give away."""
    kind = StratifiedKFold if patient is None else StratifiedGroupKFold
    return list(kind(FOLDS, shuffle=True, random_state=seed).split(labels, labels, patient))


def _out_of_fold(
    points: Floats, labels: Integers, inverse_penalty: float, folds: list[Any]
) -> Doubles:
    model = LogisticRegression(C=inverse_penalty, max_iter=500)
    return np.asarray(cross_val_predict(model, points, labels, cv=folds, method="predict_proba"))


def _by_cleanlab(labels: Integers, guess: Doubles, wrong: Flags) -> list[tuple[float, float]]:
    """For each scoring method, the average precision and the estimated rate."""
    rate = num_label_issues(labels, guess) / len(labels)
    qualities = (get_label_quality_scores(labels, guess, method=method) for method in METHODS)
    return [(average_precision_score(wrong, -quality), rate) for quality in qualities]


@threads_for(RoundSettings())
def measure(cohort: LabelledCohort, kind: str, share: float, seeds: list[int]) -> dict[str, Any]:
    bags = cohort.open_bags(RoundSettings()).fitted(np.arange(len(cohort.entries)))
    points = plain_points(bags, np.arange(len(bags)))
    own, rates, planted, plain, with_ours = [], [], [], [], []
    for seed in seeds:
        labels = plant(cohort, points, kind, share, seed)
        wrong = labels != cohort.truth
        state = CohortState(np.full_like(labels, Standing.LABELLED), labels, cohort.patient)
        judge = Judge(bags, state, cohort.scheme, seed)
        own.append(average_precision_score(wrong, judge.doubt))
        planted.append(wrong.mean())
        if rate := judge.errors().rate:
            low, high = rate.low or 0, rate.high or 1
            rates.append((rate.value, low, high, low <= wrong.mean() <= high))
        present, labels = np.unique(labels, return_inverse=True)
        folds = _folds(labels, cohort.patient if kind == "by patient" else None, seed)
        guesses = (_out_of_fold(points, labels, each, folds) for each in INVERSE_PENALTIES)
        plain.append([pair for guess in guesses for pair in _by_cleanlab(labels, guess, wrong)])
        with_ours.append(_by_cleanlab(labels, judge.expected[:, present], wrong))
    peer, peer_rate = max(np.mean(plain, axis=0).tolist())
    helped, _ = max(np.mean(with_ours, axis=0).tolist())
    value, lowest, highest, _ = np.mean(rates, axis=0).tolist() if rates else [None] * 4
    return {
        "auto": float(np.mean(own)),
        "cleanlab": peer,
        "cleanlab_with_ours": helped,
        "shortfall_ratio": (1 - peer + FLOOR) / (1 - float(np.mean(own)) + FLOOR),
        "planted": float(np.mean(planted)),
        "auto_error_rate": value,
        "auto_interval": [lowest, highest],
        "rates_given": len(rates),
        "rates_held": sum(bool(held) for *_, held in rates),
        "cleanlab_error_rate": peer_rate,
    }


def main(arguments: list[str]) -> dict[str, Any]:
    options = cohort_parser("noise").parse_args(arguments)
    calls = {
        f"{name}, {share:.0%} {kind}": (cohort, kind, share, options.seeds)
        for name, cohort in cohorts(options)
        for kind, share in PLANTED
        if kind != "neighbour" or cohort.scheme.ordered
    }
    cases = dict(zip(calls, in_processes(measure, [*calls.values()]), strict=True))
    ratio = float(gmean([case["shortfall_ratio"] for case in cases.values()]))
    header = ["Case", "auto", "cleanlab", "cleanlab, auto's probabilities"]
    header += ["Wrong", "auto's rate", "Held / given", "cleanlab's rate"]
    summary = (
        "Average precision, and estimated error rates\n\n"
        f"{Table(header, [_row(*case) for case in cases.items()]).as_markdown()}\n\n"
        f"On its own, cleanlab's shortfall from 1 is {ratio:.2f} times auto's (geometric mean)."
    )
    return {"ratio": ratio, "cases": cases, "summary": summary}


def _row(name: str, case: dict[str, Any]) -> list[str]:
    precisions = (f"{case[key]:.3f}" for key in ("auto", "cleanlab", "cleanlab_with_ours"))
    planted, own, peers = (
        "none" if case[key] is None else f"{case[key]:.1%}"
        for key in ("planted", "auto_error_rate", "cleanlab_error_rate")
    )
    if case["rates_given"]:
        own += " ({:.0%} to {:.0%})".format(*case["auto_interval"])
    return [name, *precisions, planted, own, f"{case['rates_held']} / {case['rates_given']}", peers]
