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
from pathal.core.round_settings import STRATEGIES, Decision, RoundSettings
from pathal.reports.html.page import Table
from pathal.sources.manifests import read_cohort
from pathal_worker.simulation.cohort import LabelledCohort, load_cohort
from pathal_worker.simulation.plan import Plan, Variant, variants_of
from pathal_worker.simulation.results import Point, Results, StrategyResult
from pathal_worker.simulation.simulate import simulate
from pathal_worker.simulation.tables import gain_text, match_text, percent

SETS = ("colorectal", "breast", "composites")
SAMPLE = 2000
UNTIL = 0.6  # Where PathAL's authors report their scores.
PATIENT_AWARE_BASES = ("random", "margin", "badge")

Simulate = Callable[[str, list[Variant]], Results]


class TableName(StrEnum):
    STRATEGIES = "strategies"
    ABLATION = "ablation"
    SETS = "sets"
    PATIENTS = "patients"


def strategies_table(run: Simulate) -> Table:
    variants = variants_of(RoundSettings(), [each for each in STRATEGIES if each != "auto"])
    every = [run(name, variants) for name in SETS]
    table = _scores_and_gains([results.strategies for results in every])
    full = [cell for results in every for cell in (f"{results.full_supervision:.3f}", "")]
    return Table(table.header, [*table.rows, ["all labels", *full]])


def ablation_table(run: Simulate) -> Table:
    variants = variants_of(RoundSettings(), [], ablation=True)
    return _scores_and_gains([run(name, variants).ablation for name in SETS])


def _scores_and_gains(by_set: list[dict[str, StrategyResult]]) -> Table:
    header = [cell for name in SETS for cell in (f"{name}: at {percent(UNTIL)}", "gain")]

    def cells(result: StrategyResult) -> tuple[str, str]:
        return f"{result.curve[-1].score:.3f}", gain_text(result.gain_over_random)

    rows = [[row, *(cell for own in by_set for cell in cells(own[row]))] for row in by_set[0]]
    return Table(["", *header], rows)


def sets_table(run: Simulate) -> Table:
    rows = []
    for name in SETS:
        pathal = run(name, variants_of(RoundSettings(), ["pathal"])).strategies["pathal"]
        curve = pathal.curve
        shares = [
            1 - _agreement(curve, Decision.NOISY),
            1 - _agreement(curve, Decision.INFORMATIVE),
            _agreement(curve, Decision.CONFIDENT),
            curve[0].pool_returned,
        ]
        needs = match_text(pathal.match_own, [point.fraction for point in curve])
        rows.append([name, *(f"{share:.0%}" for share in shares), needs])
    header = ["Set", "Flagged and wrong", "Queued and mispredicted", "Pseudo-labels right"]
    return Table([*header, "First pool returned", "Labels to match"], rows)


def patients_table(run: Simulate) -> Table:
    """Breast is the one set with many real patients."""
    modes = ("random", "ranked")
    variants = variants_of(RoundSettings(), PATIENT_AWARE_BASES, patient_aware=modes)
    results, rows = run("breast", variants).strategies, []
    for base in PATIENT_AWARE_BASES:
        aware = [results[f"{base}, {mode} patients"] for mode in modes]
        covered = (f"{_at(each, 0.2).patients_covered:.0%}" for each in (results[base], *aware))
        gains = (gain_text(each.gain_over_plain) for each in aware)
        rows.append([base, f"{results[base].mean_score:.3f}", *gains, " / ".join(covered)])
    header = ["Strategy", "Plain: mean score", "Random patients: gain", "Ranked: gain"]
    return Table([*header, "Patients covered at 20%"], rows)


def _at(result: StrategyResult, fraction: float) -> Point:
    return next(point for point in result.curve if point.fraction == fraction)


def _agreement(curve: list[Point], decision: Decision) -> float:
    sets = [point.sets[decision] for point in curve if decision in point.sets]
    return sum(each.agreement * each.slides for each in sets) / sum(each.slides for each in sets)


def main(
    tables: list[TableName],
    data: Annotated[
        Path, typer.Option(envvar="PATHAL_TEST_DATA", help="Holds colorectal/ and breast/.")
    ],
    composites: Annotated[Path, typer.Option(help="Made by `pathal compose`.")] = Path(
        "composites"
    ),
    noise: Annotated[float, typer.Option(help="The share of readings that are wrong.")] = 0.15,
    seeds: int = 1,
) -> None:
    @cache
    def cohort(name: str) -> LabelledCohort:
        manifest = (composites if name == "composites" else data / name) / "manifest.csv"
        with progress_bar() as progress:
            read = partial(read_cohort, None, manifest, None)
            return load_cohort(read, sample=SAMPLE, progress=progress)

    def run(name: str, variants: list[Variant]) -> Results:
        variants = [variant.model_copy(update={"seeds": seeds}) for variant in variants]
        loaded, plan = cohort(name), Plan(variants=variants, noise=noise, until=UNTIL)
        with progress_bar() as progress:
            return simulate(loaded, plan, lambda _, done: progress(name, done))

    makers = {
        TableName.STRATEGIES: strategies_table,
        TableName.ABLATION: ablation_table,
        TableName.SETS: sets_table,
        TableName.PATIENTS: patients_table,
    }
    for name in tables:
        print(f"{name}\n\n{makers[name](run).as_markdown()}\n", flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except PathalError as error:
        sys.exit(f"Error: {error}")
