"""What ten times the slides cost: every strategy, a live round, audit, export and import."""

import argparse
import csv
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._biopsy_slides import BiopsyWriter
from benchmarks._generated import PROJECT, SCHEME, SLIDES_A_PATIENT, Cohort
from benchmarks._giant_slides import add_tissue_option, mosaic
from benchmarks._measuring import Cost, measure, pathal, timed_import
from pathal.core.round_settings import STRATEGIES, RoundSettings

GROWTH = 10
ALLOWED_GROWTH = 12
BATCH = 500
LABELLED_SHARE = 0.05
PATCHES = 36
FEATURES = 1568
TABLE_FEATURES = 64
FEATURE_FILES = 7000  # A live project's slides share them, or they would fill 11 GB.
PARTS = (*STRATEGIES, "live", "audit", "import")

Costs = Iterator[tuple[str, Cost]]


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks scaling", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--slides", type=int, default=100_000, help="Beside a tenth as many.")
    parser.add_argument("--patches", type=int, default=1, help="A slide's, for the strategies.")
    parser.add_argument("--live-strategy", choices=STRATEGIES, default="auto")
    parser.add_argument("--import-slides", type=int, default=100)
    options = parser.parse_args(arguments)
    small, large = (dict(_measure_parts(options, divisor)) for divisor in (GROWTH, 1))
    growth = {name: large[name].seconds / small[name].seconds for name in small}
    return {
        "ratio": round(ALLOWED_GROWTH / max(growth.values()), 2),
        "parts": {
            name: {"small": small[name].figures(), "large": large[name].figures()}
            for name in growth
        },
        "summary": "\n".join(
            f"{name:<18}{small[name].seconds:6.1f} s, then{large[name].seconds:6.1f} s: "
            f"{times:4.1f} times as long, in {large[name].peak_gb:.1f} GB"
            for name, times in growth.items()
        ),
    }


def _measure_parts(options: argparse.Namespace, divisor: int) -> Costs:
    slides = options.slides // divisor
    cohort = _draw(slides, options.patches, FEATURES)
    for part in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            if part == "live":
                yield from _live(
                    _draw(slides, PATCHES, FEATURES), options.live_strategy, Path(scratch)
                )
            elif part == "audit":
                yield part, _audit(_draw(slides, PATCHES, TABLE_FEATURES), Path(scratch))
            elif part == "import":
                yield part, _import(options.tissue, options.import_slides // divisor, Path(scratch))
            else:
                settings = RoundSettings(strategy=part, informative=BATCH)
                yield part, measure(cohort.run_round, settings)


def _draw(slides: int, patches: int, width: int) -> Cohort:
    noise = np.random.default_rng(0).standard_normal((4, 2000, width), dtype=np.float32)
    library = (noise + 0.3 * noise[:, :1]).astype(np.float16)
    labelled = round(LABELLED_SHARE * slides)
    return Cohort.draw(library, slides=slides, patches=patches, labelled=labelled)


def _live(cohort: Cohort, strategy: str, home: Path) -> Costs:
    rows = np.arange(len(cohort)) % FEATURE_FILES
    replace(cohort, drawn=cohort.drawn[rows], grade=cohort.grade[rows]).make_project(home)
    launch = ["round", PROJECT, "--strategy", strategy, "--informative", BATCH]
    yield "live round", measure(pathal, home, *launch)
    export = ["export", PROJECT, "--table", "final", "--out", home / "final.csv"]
    cost = measure(pathal, home, *export)
    assert cost.result["rows"] == len(cohort)
    yield "export", cost


def _audit(cohort: Cohort, home: Path) -> Cost:
    """From a table that has a label and one row of features for every slide."""
    table = home / "table.csv"
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "label", "patient", *(f"f{n}" for n in range(TABLE_FEATURES))])
        for row, (grade, drawn) in enumerate(zip(cohort.grade, cohort.drawn, strict=True)):
            features = cohort.library[drawn].mean(axis=0, dtype=float).round(4).tolist()
            writer.writerow([f"s{row}", SCHEME.classes[grade], row // SLIDES_A_PATIENT, *features])
    return measure(pathal, home, "audit", table, "--features", table, "--out", home / "audit.csv")


def _import(tissue: Path, slides: int, scratch: Path) -> Cost:
    writer = BiopsyWriter(mosaic(tissue))
    writer.write_cohort(scratch / "slides", range(slides))
    return measure(timed_import, scratch / "home", scratch / "slides")
