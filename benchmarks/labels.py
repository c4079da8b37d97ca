"""The readings that `auto` needs, against `pathal`, random sampling and scikit-activeml."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import gmean, sem

from benchmarks._ablation import ablate
from benchmarks._activeml import PEERS, peer_curve
from benchmarks._cohorts import cohort_parser, cohorts, in_processes
from benchmarks._curves import BUDGETS, METHODS, Case, batches_of
from pathal.core import metrics
from pathal.core.round_settings import Decision, RoundSettings, Standing, StrategyName
from pathal.core.settings import Settings
from pathal.reports.html.page import Table
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState
from pathal_worker.simulation.matching import Match, Scores, crossing, match
from pathal_worker.simulation.tables import match_text

NOISES = (0, 0.15)
AUTO, CONTROL, PATHAL, RANDOM = METHODS
EARLY = 5  # The rounds up to 30% of the labels.
RESAMPLES = 1000

Figures = dict[str, Any]


def with_all_labels(case: Case) -> dict[str, Scores]:
    """Each run's score, by learner."""
    return {"kernel": case.curves(CONTROL, 0)[:, 0], "attention": case.curves(RANDOM, 0)[:, 0]}


def readings_needed(case: Case) -> Figures:
    full = with_all_labels(case)
    best = max(full.values(), key=np.mean)
    auto, pathal = (case.curves(method, len(BUDGETS)) for method in (AUTO, PATHAL))
    pairs = {
        "auto, to its own learner": (auto, full["kernel"]),
        "auto, to the best learner": (auto, best),
        "auto, to pathal's learner": (auto, full["attention"]),
        "pathal, to its own learner": (pathal, full["attention"]),
        "pathal, to the best learner": (pathal, best),
    }
    bars = {f"All labels, {learner} learner": own.mean() for learner, own in full.items()}
    return bars | {name: match(BUDGETS, *pair).model_dump() for name, pair in pairs.items()}


def savings(case: Case) -> list[float]:
    """`pathal`'s readings over `auto`'s, to the score of `pathal`'s learner with all labels.

    First over all runs, then over resamples of them. A curve that falls short counts against
    `auto`: as all the labels if it is its own, and as the last budget if it is `pathal`'s.
    """
    full = with_all_labels(case)["attention"][:, None]
    auto, pathal = (case.curves(method, len(BUDGETS)) - full for method in (AUTO, PATHAL))
    draws = np.random.default_rng(0).integers(len(full), size=(RESAMPLES, len(full)))
    return [
        (crossing(BUDGETS, pathal[runs].mean(axis=0)) or BUDGETS[-1])
        / (crossing(BUDGETS, auto[runs].mean(axis=0)) or 1)
        for runs in (np.arange(len(full)), *draws)
    ]


def _early(case: Case, method: str) -> Scores:
    """Each run's mean score. The two long curves are not run again for it."""
    rounds = len(BUDGETS) if method in (AUTO, PATHAL) else EARLY
    return np.asarray(case.curves(method, rounds)[:, :EARLY].mean(axis=1))


def gains(case: Case) -> Figures:
    auto, control, random = (_early(case, method) for method in (AUTO, CONTROL, RANDOM))
    leads = {
        "In all": auto - random,
        "By its learner": control - random,
        "By its picks": auto - control,
    }
    return {name: {"lead": lead.mean(), "error": sem(lead)} for name, lead in leads.items()}


def areas(case: Case) -> Figures:
    """At each budget, a peer gets the penalty that is best."""
    found: Figures = {method: _early(case, method).mean() for method in METHODS}
    for name in PEERS:
        runs = [
            peer_curve(fold, name, batches_of(fold, BUDGETS[:EARLY]), seed, case.cache)
            for fold, seed in case.runs
        ]
        found[name] = case.scores(runs).mean(axis=0).max(axis=1).mean()
    return found


def pseudo_labels(case: Case) -> Figures:
    steps = [step for run in case.steps(AUTO, len(BUDGETS)) for step in run[1:-1]]
    made = [pair for step in steps for pair in step.decided.get(Decision.CONFIDENT, [])]
    if not made:
        return {"a round": 0, "right": None, "commonest class": None}
    rows, labels = np.array(made).T
    return {
        "a round": round(len(made) / len(steps)),
        "right": np.mean(case.cohort.truth[rows] == labels),
        "commonest class": np.bincount(labels).max() / len(made),
    }


def calibration_errors(case: Case) -> Figures:
    """On the test slides, for `auto` and for the plain head, with the 30% that `auto` has read."""
    errors: dict[StrategyName, list[float]] = {"auto": [], "random": []}
    for (fold, seed), steps in zip(case.runs, case.steps(AUTO, len(BUDGETS)), strict=True):
        standing, test = np.full(len(fold.truth), Standing.UNLABELLED), fold.test_rows
        standing[test] = Standing.HELD_OUT
        for step in steps[:EARLY]:
            standing[[row for row, _ in step.decided[Decision.INFORMATIVE]]] = Standing.LABELLED
        target = np.where(standing == Standing.LABELLED, fold.answers, -1)
        state = CohortState(standing, target, fold.patient)
        for strategy, found in errors.items():
            settings = RoundSettings(strategy=strategy, informative=0, seed=seed)
            said = run_round(fold.bags, state, fold.scheme, settings, explain=False).predictions
            measured = said and metrics.calibration(
                said.confidence[test], (said.label == fold.truth)[test]
            )
            found += [measured.error] if measured else []
    auto, plain = (np.mean(found) if found else None for found in errors.values())
    return {"auto": auto, "plain head": plain}


TABLES: dict[str, Callable[[Case], Figures]] = {
    "Share of the labels that matches training on all": readings_needed,
    "Lead of auto over random, up to 30% of the labels": gains,
    "Mean score up to 30% of the labels": areas,
    "Mean score up to 20% of the labels, with one part taken out": ablate,
    "Pseudo-labels": pseudo_labels,
    "Calibration error": calibration_errors,
}


def _measure(heading: str, case: Case) -> tuple[dict[str, Figures], list[float]]:
    found = {}
    with threads_for(RoundSettings()):
        for title, measure in TABLES.items():
            found[title] = measure(case)
            print(f"{heading}: {title}: {found[title]}", file=sys.stderr)
        return found, savings(case)


def main(arguments: list[str]) -> Figures:
    options = cohort_parser("labels").parse_args(arguments)
    cache = Settings().home / "benchmarks" / "rounds"
    cache.mkdir(parents=True, exist_ok=True)
    cases = {
        f"{name}, {noise:.0%} noise" if noise else name: Case(cohort, noise, options.seeds, cache)
        for name, cohort in cohorts(options)
        for noise in NOISES
    }
    found, saved = zip(*in_processes(_measure, [*cases.items()]), strict=True)
    tables = {
        title: {name: own[title] for name, own in zip(cases, found, strict=True) if own[title]}
        for title in TABLES
    }
    summary = "\n\n".join(f"{title}\n\n{_table(own)}" for title, own in tables.items())
    ratio, *resampled = gmean(saved, axis=0).tolist()
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    summary += (
        f"\n\nFor the same score, auto needs {1 / ratio:.0%} of pathal's readings (geometric mean; "
        f"95% interval {1 / high:.0%} to {1 / low:.0%})."
    )
    return {"ratio": ratio, "interval": [low, high], "tables": tables, "summary": summary}


def _table(cases: dict[str, Figures]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, dict) and "interval" in value:
            return match_text(Match(**value), BUDGETS)
        if isinstance(value, dict):
            return f"{value['lead']:+.3f} ± {value['error']:.3f}"
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    names = max(cases.values(), key=len)
    rows = [[name, *(cell(case.get(name, "")) for case in cases.values())] for name in names]
    return Table(["", *cases], rows).as_markdown()
