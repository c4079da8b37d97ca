"""What ten times the slides, or ten times the patches a slide, cost. All slides are generated."""

import argparse
import csv
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._biopsy_slides import BiopsyWriter
from benchmarks._generated import SCHEME, SLIDES_A_PATIENT, Cohort
from benchmarks._giant_slides import add_tissue_option, mosaic
from benchmarks._large_study import require
from benchmarks._measuring import Cost, measure, pathal, timed_import
from benchmarks._study_costs import Costs, row_import_cost, study_costs
from benchmarks._tables import table
from pathal.core.round_settings import STRATEGIES, RoundSettings

GROWTH = 10
ALLOWED_GROWTH = 12
BATCH = 50
LABELLED_SHARE = 0.05
PATCHES = 36
FEATURES = 1568
TABLE_FEATURES = 64
PARTS = ("study", "strategies", "audit", "import")


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks scaling", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--slides", type=int, default=20_000, help="Beside a tenth as many.")
    parser.add_argument("--import-slides", type=int, default=20, help="Files, for their import.")
    options = parser.parse_args(arguments)
    small, large = (dict(_measure_parts(options, divisor)) for divisor in (GROWTH, 1))
    few = options.slides // GROWTH
    dense = dict(study_costs(few, (GROWTH * PATCHES, FEATURES))) if "study" in options.only else {}
    runs = {"small": small, "more_slides": large, "more_patches": dense}
    growth = [run[name].seconds / small[name].seconds for run in (large, dense) for name in run]

    def row(name: str) -> list[str]:
        cells = [f"{small[name].seconds:.2f}"]
        for cost in (large[name], dense.get(name)):
            times = cost and cost.seconds / small[name].seconds
            cells += [f"{cost.seconds:.2f}", f"{times:.1f}"] if cost else ["", ""]
        return [*cells, f"{max(run[name].peak_gb for run in runs.values() if name in run):.1f}"]

    strategies = small.keys() & STRATEGIES
    slowest = max(strategies, key=lambda name: large[name].seconds, default=None)
    shown = {name: name for name in small if name not in strategies or name == slowest}
    shown |= {slowest: "The slowest strategy"} if slowest else {}
    headings = ["Seconds", f"{few:,} slides", f"{options.slides:,} slides", "Times"]
    return {
        "ratio": round(ALLOWED_GROWTH / max(growth), 2),
        "parts": {
            name: {size: run[name].figures() for size, run in runs.items() if name in run}
            for name in small
        },
        "summary": table(
            [*headings, f"{few:,} of {GROWTH * PATCHES} patches", "Times", "Peak GB"],
            [[title, *row(name)] for name, title in shown.items()],
        ),
    }


def _measure_parts(options: argparse.Namespace, divisor: int) -> Costs:
    slides = options.slides // divisor
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "study" in options.only:
            yield from study_costs(slides, (PATCHES, FEATURES))
        if "strategies" in options.only:
            cohort = _draw(slides, 1, FEATURES)
            yield from ((name, _strategy(cohort, name)) for name in STRATEGIES)
        if "audit" in options.only:
            yield "`pathal audit`", _audit(_draw(slides, PATCHES, TABLE_FEATURES), scratch)
        if "import" in options.only:
            yield "`pathal import` of features", row_import_cost(slides, scratch / "rows")
            files = options.import_slides // divisor
            yield "`pathal import` of files", _import(options.tissue, files, scratch)


def _draw(slides: int, patches: int, width: int) -> Cohort:
    noise = np.random.default_rng(0).standard_normal((4, 2000, width), dtype=np.float32)
    library = (noise + 0.3 * noise[:, :1]).astype(np.float16)
    labelled = round(LABELLED_SHARE * slides)
    return Cohort.draw(library, slides=slides, patches=patches, labelled=labelled)


def _strategy(cohort: Cohort, name: str) -> Cost:
    cost = measure(cohort.run_round, RoundSettings(strategy=name, informative=BATCH))
    right, by_chance = (cost.result == cohort.grade).mean(), 1 / len(SCHEME.classes)
    require(f"`{name}` gets {right:.0%} right, and beats chance", right > 1.5 * by_chance, True)
    return cost


def _audit(cohort: Cohort, home: Path) -> Cost:
    """From a table that has a label and one row of features for every slide."""
    rows = home / "table.csv"
    with rows.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "label", "patient", *(f"f{n}" for n in range(TABLE_FEATURES))])
        for row, (grade, drawn) in enumerate(zip(cohort.grade, cohort.drawn, strict=True)):
            features = cohort.library[drawn].mean(axis=0, dtype=float).round(4).tolist()
            writer.writerow([f"s{row}", SCHEME.classes[grade], row // SLIDES_A_PATIENT, *features])
    cost = measure(pathal, home, "audit", rows, "--features", rows, "--out", home / "audit.csv")
    require("Audited rows", len((home / "audit.csv").read_text().splitlines()), 1 + len(cohort))
    return cost


def _import(tissue: Path, slides: int, scratch: Path) -> Cost:
    writer = BiopsyWriter(mosaic(tissue))
    writer.write_cohort(scratch / "slides", range(slides))
    return measure(timed_import, scratch / "home", scratch / "slides")
