"""Planted wrong labels: how well `pathal audit` ranks them, against cleanlab.

cleanlab gets out-of-fold probabilities from logistic regression on the points that `auto` uses,
and in each case whichever penalty and scoring method serve it best.
"""

from itertools import product
from typing import Any

import numpy as np
from cleanlab.count import num_label_issues
from cleanlab.rank import get_label_quality_scores
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks._cohorts import cohort_parser, cohorts
from pathal.core.round_settings import RoundSettings, Standing
from pathal.reports.html.page import Table
from pathal_worker.learning.auto.judge import Judge
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import CohortState
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.plan import NoiseKind
from pathal_worker.simulation.reader import reader_labels

NOISES = (0.15, 0.3)
KINDS: tuple[NoiseKind, ...] = ("uniform", "neighbour")
INVERSE_PENALTIES = (0.1, 0.3, 1, 3, 10, 30)
METHODS = ("self_confidence", "normalized_margin")
FOLDS = 5


def measure(
    cohort: LabelledCohort, bags: PackedBags, noise: float, kind: NoiseKind, seeds: list[int]
) -> dict[str, float]:
    own, peers = [], []
    for seed in seeds:
        labels = reader_labels(cohort.truth, cohort.scheme, noise, kind, stream(seed, "reader"))
        wrong = labels != cohort.truth
        state = CohortState(np.full_like(labels, Standing.LABELLED), labels, cohort.patient)
        judge = Judge(bags, state, cohort.scheme, seed)
        own.append((average_precision_score(wrong, judge.doubt), judge.doubt.mean()))
        labels = np.unique(labels, return_inverse=True)[1]
        # Manifests are often sorted by true class, which unshuffled folds would give away.
        folds, tried = StratifiedKFold(FOLDS, shuffle=True, random_state=seed), []
        for inverse_penalty in INVERSE_PENALTIES:
            model = LogisticRegression(C=inverse_penalty, max_iter=500)
            guess = cross_val_predict(
                model, judge.points[0], labels, cv=folds, method="predict_proba"
            )
            rate = num_label_issues(labels, guess) / len(labels)
            for method in METHODS:
                quality = get_label_quality_scores(labels, guess, method=method)
                tried.append((average_precision_score(wrong, -quality), rate))
        peers.append(tried)
    precision, rate = np.mean(own, axis=0).tolist()
    peer_precision, peer_rate = max(np.mean(peers, axis=0).tolist())
    return {
        "auto": precision,
        "cleanlab": peer_precision,
        "shortfall_ratio": (1 - peer_precision + 1e-6) / (1 - precision + 1e-6),
        "auto_error_rate": rate,
        "cleanlab_error_rate": peer_rate,
    }


def main(arguments: list[str]) -> dict[str, Any]:
    options, cases = cohort_parser("noise").parse_args(arguments), {}
    for name, cohort in cohorts(options):
        with threads_for(RoundSettings()):
            bags = cohort.open_bags(RoundSettings()).fitted(np.arange(len(cohort.entries)))
            for kind, noise in product(KINDS if cohort.scheme.ordered else KINDS[:1], NOISES):
                case = measure(cohort, bags, noise, kind, options.seeds)
                cases[f"{name}, {noise:.0%} {kind}"] = case
    ratio = float(gmean([case["shortfall_ratio"] for case in cases.values()]))
    header = ["Case", "auto", "cleanlab", "Shortfall ratio", "auto's rate", "cleanlab's rate"]
    formats = (".3f", ".3f", ".2f", ".1%", ".1%")
    rows = [[name, *map(format, case.values(), formats)] for name, case in cases.items()]
    summary = (
        f"Average precision, and estimated error rates\n\n{Table(header, rows).as_markdown()}\n\n"
        f"cleanlab's shortfall from 1 is {ratio:.2f} times auto's (geometric mean)."
    )
    return {"ratio": ratio, "cases": cases, "summary": summary}
