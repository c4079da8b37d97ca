"""The labelled cohorts of the `labels`, `noise` and `stain` benchmarks."""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from pathal.cli.output import progress_bar
from pathal.core.errors import PathalError
from pathal.core.machine import CORES
from pathal.sources.manifests import read_cohort
from pathal_worker.simulation.cohort import LabelledCohort, load_cohort


def cohort_parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m benchmarks {name}")
    add = parser.add_argument
    add("manifests", nargs="*", type=Path, help="Your own cohorts, in place of the usual ones.")
    add("--data", default=os.environ.get("PATHAL_TEST_DATA"), help="Holds colorectal/ and breast/.")
    add("--composites", type=Path, help="Made by `pathal compose`. Left out if not given.")
    add("--sample", type=int, default=2000, help="The most slides to take from a cohort.")
    add("--seeds", type=int, nargs="+", default=[1, 2, 3])
    return parser


def in_processes(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    """One for each core, because a round on a small cohort keeps only one busy."""
    return list(Parallel(CORES, max_nbytes=None)(delayed(function)(*each) for each in calls))


def cohorts(options: argparse.Namespace) -> Iterator[tuple[str, LabelledCohort]]:
    if not (options.manifests or options.data):
        raise PathalError("Give manifests of your own, or set PATHAL_TEST_DATA.")
    folders = [Path(options.data or "", name) for name in ("colorectal", "breast")]
    usual = [folder / "manifest.csv" for folder in (*folders, options.composites) if folder]
    for manifest in options.manifests or usual:
        with progress_bar() as progress:
            read = partial(read_cohort, None, manifest, None)
            cohort = load_cohort(read, sample=options.sample, progress=progress)
        yield manifest.resolve().parent.name, cohort
