"""The readings that `auto` needs, against `pathal`, random sampling and scikit-activeml."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import gmean, sem

from benchmarks._ablation import ablate
from benchmarks._activeml import PEERS, peer_curve
from benchmarks._cohorts import cohort_parser, cohorts
from benchmarks._curves import TENTHS, Case, batches_of
from pathal.core import metrics
from pathal.core.round_settings import Decision, RoundSettings, Standing, StrategyName
from pathal.core.settings import Settings
from pathal.reports.html.page import Table
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState
from pathal_worker.simulation.results import MATCH_TOLERANCE

NOISES = (0, 0.15)
HALF = TENTHS[:5]
FIRST_READINGS = (50, 100)
CALIBRATED_AFTER_ROUNDS = 3

Figures = dict[str, Any]


def readings_needed(case: Case) -> Figures:
    full = float(case.curves("random", []).mean())

    def to_match(strategy: StrategyName) -> float:
        """A curve is lengthened until it matches. One that never does needs every label."""
        for rounds in range(len(HALF), len(TENTHS)):
            curve = case.curves(strategy, TENTHS[:rounds]).mean(axis=0)
            if (matches := curve >= full - MATCH_TOLERANCE).any():
                return TENTHS[int(matches.argmax())]
        return 1

    return {"all labels": full, "auto needs": to_match("auto"), "pathal needs": to_match("pathal")}


def against_random(case: Case) -> Figures:
    budgets: list[list[float]] = [[*FIRST_READINGS], HALF, []]
    leads = np.hstack([case.curves("auto", each) - case.curves("random", each) for each in budgets])
    names = [*(f"{n} labels" for n in FIRST_READINGS), *(f"{n:.0%}" for n in (*HALF, 1))]
    return {
        name: {"lead": lead.mean(), "error": sem(lead)}
        for name, lead in zip(names, leads.T, strict=True)
    }


def areas(case: Case) -> Figures:
    """The mean score from 10% to 50%. At each budget, a peer gets the penalty that is best."""
    ours: tuple[StrategyName, ...] = ("auto", "pathal", "random")
    found: Figures = {name: case.curves(name, HALF).mean() for name in ours}
    for name in PEERS:
        runs = [
            peer_curve(fold, name, batches_of(fold, HALF), seed, case.cache)
            for fold, seed in case.runs
        ]
        found[name] = case.scores(runs).mean(axis=0).max(axis=1).mean()
    return found


def pseudo_labels(case: Case) -> Figures:
    steps = [step for run in case.steps("auto", HALF) for step in run[1:-1]]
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
    for (fold, seed), steps in zip(case.runs, case.steps("auto", HALF), strict=True):
        standing, test = np.full(len(fold.truth), Standing.UNLABELLED), fold.test_rows
        standing[test] = Standing.HELD_OUT
        for step in steps[:CALIBRATED_AFTER_ROUNDS]:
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
    "Share of the labels that matches full supervision": readings_needed,
    "Lead over random": against_random,
    "Mean score from 10% to 50% of the labels": areas,
    "Pseudo-labels": pseudo_labels,
    "Calibration error": calibration_errors,
}


def main(arguments: list[str]) -> Figures:
    parser = cohort_parser("labels")
    parser.add_argument("--ablation", action="store_true", help="Only take `auto` apart.")
    options = parser.parse_args(arguments)
    measures = {"Mean score from 10% to 30% of the labels": ablate} if options.ablation else TABLES
    cache = Settings().home / "simulations"
    cache.mkdir(parents=True, exist_ok=True)
    tables: dict[str, dict[str, Figures]] = {title: {} for title in measures}
    for name, cohort in cohorts(options):
        for noise in NOISES:
            case = Case(cohort, noise, options.seeds, cache)
            heading = f"{name}, {noise:.0%} noise" if noise else name
            for title, measure in measures.items():
                with threads_for(RoundSettings()):
                    tables[title][heading] = measure(case)
                print(f"{heading}: {title}: {tables[title][heading]}", file=sys.stderr)
    summary = "\n\n".join(f"{title}\n\n{_table(cases)}" for title, cases in tables.items())
    if options.ablation:
        return {"tables": tables, "summary": summary}
    needs = next(iter(tables.values())).values()
    ratio = float(gmean([case["pathal needs"] / case["auto needs"] for case in needs]))
    summary += f"\n\npathal needs {ratio:.2f} times the readings of auto (geometric mean)."
    return {"ratio": ratio, "tables": tables, "summary": summary}


def _table(cases: dict[str, Figures]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, dict):
            return f"{value['lead']:+.3f} ± {value['error']:.3f}"
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    names = next(iter(cases.values()))
    rows = [[name, *(cell(case[name]) for case in cases.values())] for name in names]
    return Table(["", *cases], rows).as_markdown()
