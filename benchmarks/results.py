"""Print the tables of docs/results.md: `python -m benchmarks.results TABLE...`."""

import sys
from collections.abc import Callable
from enum import StrEnum
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from pathal.cli.output import progress_bar
from pathal.core.errors import PathalError
from pathal.core.round_settings import ABLATION, STRATEGIES, Decision, RoundSettings
from pathal.reports.html.page import Table
from pathal.sources.manifests import read_cohort
from pathal_worker.simulation.cohort import LabelledCohort, load_cohort
from pathal_worker.simulation.plan import Plan, Variant, variants_of
from pathal_worker.simulation.results import Point, Results, StrategyResult
from pathal_worker.simulation.simulate import simulate
from pathal_worker.simulation.tables import gain_text, match_text, percent

SETS = ("colorectal", "breast", "composites")
SAMPLE = 2000
UNTIL = 0.8
NOISES = (0, 0.15, 0.3)
REPEATED = ("pathal", "random")
SEEDS = 3
PATIENT_AWARE_BASES = ("random", "least-confidence", "margin", "entropy", "badge")
PAPER_FRACTION = 0.6

Simulate = Callable[[str, list[Variant], float], Results]


class TableName(StrEnum):
    COLORECTAL = "colorectal"
    BREAST = "breast"
    COMPOSITES = "composites"
    ABLATION = "ablation"
    SETS = "sets"
    PATIENTS = "patients"


def strategies_table(run: Simulate, name: str) -> Table:
    others = [each for each in STRATEGIES if each not in ("auto", *REPEATED)]
    variants = variants_of(RoundSettings(), REPEATED, seeds=SEEDS)
    variants += variants_of(RoundSettings(), others)
    header, all_labels = ["Strategy"], ["all labels"]
    rows = {variant.name: [variant.name] for variant in variants}
    for noise in NOISES:
        results = run(name, variants, noise)
        header += [f"{_noise_name(noise)}: at {percent(PAPER_FRACTION)}", "gain", "match"]
        all_labels += [f"{results.full_supervision:.3f}", "", ""]
        for strategy, result in results.strategies.items():
            score = _at(result, PAPER_FRACTION).score
            rows[strategy] += [
                f"{score:.3f}",
                gain_text(result.gain_over_random),
                match_text(result),
            ]
    return Table(header, [*rows.values(), all_labels])


def ablation_table(run: Simulate) -> Table:
    variants = variants_of(RoundSettings(), [], ablation=True)
    header, rows = ["Row", "Noise"], []
    for name in SETS:
        header += [f"{name}: at {percent(PAPER_FRACTION)}", "gain"]
    for noise in NOISES[:2]:
        by_set = [run(name, variants, noise).ablation for name in SETS]
        for row in ABLATION:
            cells = [row, percent(noise)]
            for results in by_set:
                score = _at(results[row], PAPER_FRACTION).score
                cells += [f"{score:.3f}", gain_text(results[row].gain_over_random)]
            rows.append(cells)
    return Table(header, rows)


def sets_table(run: Simulate) -> Table:
    variants = variants_of(RoundSettings(), ["pathal"], seeds=SEEDS)
    rows = []
    for name in SETS:
        for noise in NOISES:
            curve = run(name, variants, noise).strategies["pathal"].curve
            shares = [
                1 - _agreement(curve, Decision.NOISY),
                1 - _agreement(curve, Decision.INFORMATIVE),
                _agreement(curve, Decision.CONFIDENT),
                curve[0].pool_returned,
            ]
            rows.append([name, percent(noise), *(f"{share:.0%}" for share in shares)])
    header = ["Set", "Noise", "Flagged and wrong", "Queued and mispredicted", "Pseudo-labels right"]
    return Table([*header, "First pool returned"], rows)


def patients_table(run: Simulate) -> Table:
    modes = ("random", "ranked")
    variants = variants_of(RoundSettings(), PATIENT_AWARE_BASES, patient_aware=modes)
    rows = []
    # The colorectal set has ten patients, and every round takes from all of them.
    for name in SETS[1:]:
        results = run(name, variants, 0).strategies
        for base in PATIENT_AWARE_BASES:
            aware = [results[f"{base}, {mode} patients"] for mode in modes]
            covered = (f"{_at(each, 0.2).patients_covered:.0%}" for each in (results[base], *aware))
            gains = (gain_text(each.gain_over_plain) for each in aware)
            rows.append(
                [f"{name}, {base}", f"{results[base].mean_score:.3f}", *gains, " / ".join(covered)]
            )
    header = ["Set and strategy", "Plain: mean score", "Random patients: gain", "Ranked: gain"]
    return Table([*header, "Patients covered at 20%"], rows)


def _at(result: StrategyResult, fraction: float) -> Point:
    return next(point for point in result.curve if point.fraction == fraction)


def _agreement(curve: list[Point], decision: Decision) -> float:
    sets = [point.sets[decision] for point in curve if decision in point.sets]
    return sum(each.agreement * each.slides for each in sets) / sum(each.slides for each in sets)


def _noise_name(noise: float) -> str:
    return f"{percent(noise)} noise" if noise else "Clean"


def main(
    tables: list[TableName],
    data: Annotated[
        Path, typer.Option(envvar="PATHAL_TEST_DATA", help="Holds colorectal/ and breast/.")
    ],
    composites: Annotated[Path, typer.Option(help="Made by `pathal compose`.")] = Path(
        "composites"
    ),
) -> None:
    @cache
    def cohort(name: str) -> LabelledCohort:
        manifest = (composites if name == "composites" else data / name) / "manifest.csv"
        with progress_bar() as progress:
            read = partial(read_cohort, None, manifest, None)
            return load_cohort(read, sample=SAMPLE, progress=progress)

    def run(name: str, variants: list[Variant], noise: float) -> Results:
        loaded, plan = cohort(name), Plan(variants=variants, noise=noise, until=UNTIL)
        with progress_bar() as progress:
            return simulate(loaded, plan, lambda _, done: progress(f"{name}, noise {noise}", done))

    makers = {"ablation": ablation_table, "sets": sets_table, "patients": patients_table}
    for name in tables:
        table = makers[name](run) if name in makers else strategies_table(run, name)
        print(f"{name}\n\n{table.as_markdown()}\n", flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except PathalError as error:
        sys.exit(f"Error: {error}")
