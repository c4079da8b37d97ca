"""Finishing a cohort: the readings against PAC labelling's, the bound, and the forecast."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binom, gmean

from benchmarks import _busy_queue, _foci, _pac, _small_cohorts
from benchmarks._small_cohorts import Case, whole
from pathal.core.finishing import CONFIDENCE, Goal
from pathal.core.labels import LabelScheme
from pathal.core.round_settings import RoundSettings
from pathal.reports.html.page import Table
from pathal.sources.manifests import read_cohort
from pathal_worker.learning.seeding import draw_seed, stream
from pathal_worker.simulation.cohort import load_cohort
from pathal_worker.simulation.finishing import Finish, Study

GOALS = {"colorectal": 0.02, "breast": 0.05, "foci": 0.02}
PARTS = (*GOALS, "small", "queue")
SETS_OF_BAGS = 7  # Of 700 each: about as many slides as colorectal has.
WORTH_FINISHING = 0.75  # A goal that needs a smaller share read was not out of reach.
TENTHS = np.arange(1, 10) / 10
PROMISES = ("Forecast held", "While learning", "Shares held", "Over the goal")

Figures = dict[str, Any]


def main(arguments: list[str]) -> Figures:
    parser = argparse.ArgumentParser("python -m benchmarks finish", description=__doc__)
    add, data = parser.add_argument, os.environ.get("PATHAL_TEST_DATA")
    add("--data", type=Path, default=data, required=not data, help="Or set PATHAL_TEST_DATA.")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--seeds", type=int, nargs="+", default=[1, 2, 3], help="Each learns anew.")
    add("--samples", type=int, default=10, help="How often to check each frozen model.")
    add("--finishes", type=int, default=1000, help="Of small cohorts, shared among their kinds.")
    options = parser.parse_args(arguments)
    found, lines = Figures(), []
    if names := [name for name in GOALS if name in options.only]:
        found["cohorts"] = cohorts = {name: _large(name, options) for name in names}
        found["ratio"] = float(gmean([own["ratio"] for own in cohorts.values()]))
        lines += [_large_table(cohorts), f"PAC labelling needs {found['ratio']:.2f} times ours."]
    if "small" in options.only:
        kinds = _small_cohorts.kinds(_library(options.data, "colorectal")[0])
        count = -(-options.finishes // len(kinds))
        found["small"] = {
            name: _small(name, draw, count, options.seeds[0]) for name, draw in kinds.items()
        }
        lines.append(_small_table(found["small"]))
    if every := [own for part in ("cohorts", "small") for own in found.get(part, {}).values()]:
        found["forecast"] = held = float(np.mean([own["forecast"] for own in every]))
        lines.append(f"Over these kinds of cohort, the forecast's 80% range held {held:.0%}.")
    if "queue" in options.only:
        found["queue"] = _busy_queue.measure()
        lines.append(_busy_queue.SUMMARY.format(**found["queue"]))
    return found | {"summary": "\n\n".join(lines)}


@cache
def _library(data: Path, name: str) -> tuple[_foci.Library, LabelScheme]:
    cohort = load_cohort(partial(read_cohort, None, data / name / "manifest.csv", None))
    features = np.concatenate([cohort.store.read(slide.feature_key) for slide in cohort.slides])
    return _foci.Library(features, cohort.truth, cohort.patient), cohort.scheme


def _case(name: str, data: Path, seed: int) -> Case:
    library, scheme = _library(data, "colorectal" if name == "foci" else name)
    rows, goal = np.arange(len(library.kind)), Goal(max_error=GOALS[name])
    if name != "foci":
        return whole(scheme, library.features, rows[:, None], library.kind, library.source), goal
    rng, tiles = stream(seed, name), _foci.Library(library.features, library.kind, rows)
    sets = [_foci.foci(tiles, scheme.classes.index("tumor"), rng) for _ in range(SETS_OF_BAGS)]
    drawn, truth = np.vstack([own.drawn for own in sets]), np.hstack([own.truth for own in sets])
    return whole(_small_cohorts.TWO, library.features, drawn, truth, np.arange(len(truth))), goal


def _large(name: str, options: argparse.Namespace) -> Figures:
    runs: list[tuple[Case, Finish]] = []
    baselines = []
    for seed in options.seeds:
        case, settings = _case(name, options.data, seed), RoundSettings(seed=seed)
        runs += [(case, each) for each in _checks(Study(*case, settings), options.samples)]
        baselines.append(_pac.readings(Study(*case, settings)))
    figures, slides = _figures(name, runs), len(case[0].answers)
    baseline, plain = np.mean(baselines, axis=0) / slides
    by_seed = np.reshape([run.readings for _, run in runs], (len(options.seeds), -1)) / slides
    return figures | {
        "slides": slides,
        "readings_by_seed": by_seed.mean(axis=1).tolist(),
        "baseline": baseline.min(),
        "baseline_trained_on": _pac.TRAINING_SHARES[baseline.min(axis=1).argmin()],
        "baseline_without_patients": plain.min(),
        "ratio": baseline.min() / figures["readings"],
    }


def _checks(study: Study, count: int) -> Iterator[Finish]:
    """Most of a goal's luck is in its sample, and most of its cost in the learning before that."""
    known, rng = study.learn(), stream(study.settings.seed, "checks")
    for _ in range(count):
        own = copy(study)
        own.label, own.moments, own.samples = study.label.copy(), [*study.moments], []
        own.settings = RoundSettings(seed=draw_seed(rng))
        yield own.finish(known)


def _small(name: str, draw: Callable[..., Case], count: int, seed: int) -> Figures:
    def play(rng: np.random.Generator) -> tuple[Case, Finish]:
        case = draw(rng)
        study = Study(*case, RoundSettings(seed=draw_seed(rng)))
        return case, study.finish(study.learn())

    return _figures(name, [play(stream(seed, f"{name} {number}")) for number in range(count)])


def _figures(name: str, runs: Sequence[tuple[Case, Finish]]) -> Figures:
    forecasts = np.array([each for _, run in runs for each in _forecasts(run)])
    is_learning = forecasts[:, 2] == 0
    shares = [
        share.low <= (fold.answers == index).mean() <= share.high
        for (fold, _), run in runs
        for index, share in enumerate(run.shares)
    ]
    warned = [
        run.readings / len(fold.answers)
        for (fold, _), run in runs
        if any(each.is_out_of_reach for each in run.moments)
    ]
    figures = {
        "runs": len(runs),
        "readings": np.mean([run.readings / len(fold.answers) for (fold, _), run in runs]),
        "error": np.mean([run.error for _, run in runs]),
        "violations": sum(run.error > goal.max_error for (_, goal), run in runs),
        "violations_by_chance": int(binom.ppf(0.975, len(runs), 1 - CONFIDENCE)),
        "second_attempts": sum(len(run.samples) > 1 for _, run in runs),
        "out_of_reach": len(warned),
        "out_of_reach_wrongly": sum(share < WORTH_FINISHING for share in warned),
        "forecast": forecasts[:, 0].mean(),
        "forecast_while_learning": forecasts[is_learning, 0].mean(),
        "forecast_width": np.median(forecasts[:, 1]),
        "class_shares": np.mean(shares),
    }
    print(name, {key: round(float(own), 3) for key, own in figures.items()}, file=sys.stderr)
    return figures


def _forecasts(run: Finish) -> Iterator[tuple[bool, float, bool]]:
    """At each tenth of the way: did the next forecast hold, its width, and was it a check's?"""
    for tenth in TENTHS:
        later = (each for each in run.moments if each.readings >= tenth * run.readings)
        if moment := next(later, None):
            left, said = run.readings - moment.readings, moment.readings_left
            width = (said.high - said.low) / run.readings
            yield said.low <= left <= said.high, width, moment.is_checking


def _large_table(cohorts: Figures) -> str:
    rows = [
        [
            f"{name}, {own['slides']:,} at {GOALS[name]:.0%}",
            *(f"{own[key]:.1%}" for key in ("readings", "baseline", "baseline_without_patients")),
            f"{own['ratio']:.2f}",
            f"{own['error']:.2%}",
            *_promises(own),
        ]
        for name, own in cohorts.items()
    ]
    header = ["Cohort", "Read", "PAC", "PAC, no patients", "Ratio", "True error", *PROMISES]
    return Table(header, rows).as_markdown()


def _small_table(kinds: Figures) -> str:
    rows = [
        [name, f"{own['readings']:.0%}", *_promises(own), str(own["violations_by_chance"])]
        for name, own in kinds.items()
    ]
    return Table(["Small cohorts", "Read", *PROMISES, "5% allows"], rows).as_markdown()


def _promises(own: Figures) -> list[str]:
    held = "forecast", "forecast_while_learning", "class_shares"
    return [*(f"{own[key]:.0%}" for key in held), f"{own['violations']} of {own['runs']}"]
