"""Small foci and clicks: `auto` against release 0.1's, and against attention MIL and CLAM."""

import argparse
import hashlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

from benchmarks import _foci
from benchmarks import _focus_scores as scores
from benchmarks._bag_curves import Bagged, curve
from benchmarks._cohorts import in_processes
from benchmarks._focus_scores import BUDGETS, CLICKS, PEERS, PLAIN, RELEASED, Case, Figures
from benchmarks._generated import PROJECT, Cohort
from benchmarks._measuring import measure, pathal
from benchmarks.round import encode_library
from pathal.core.errors import PathalError
from pathal.core.files import write_whole
from pathal.core.round_settings import RoundSettings
from pathal.core.settings import Settings
from pathal.reports.html.page import Table
from pathal.sources.manifests import read_cohort
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.seeding import stream
from pathal_worker.simulation.cohort import LabelledCohort, load_cohort
from pathal_worker.synthetic.composites import FOLDS

RELEASE = "caf68a4"
REPOSITORY = Path(__file__).parents[1]
LARGE_ROUND = 1000  # Slides, and patches a slide.
CROPS_AN_IMAGE = 4
FOCI = ("colorectal-foci", "breast-foci")
PARTS: tuple[str, ...] = (*FOCI, "composites", "isup", "isup-patients", "shares")
PARTS += ("colorectal-tiles", "breast-tiles", "round")
TOP_PATCH_READINGS = 40

# Probabilities at each budget, for a cohort and a seed.
Player = Callable[[Bagged, int], list[Any]]
Run = dict[str, list[dict[str, float]]]  # Each learner's measures at each budget.


def main(arguments: list[str]) -> Figures:
    parser = argparse.ArgumentParser("python -m benchmarks focus", description=__doc__)
    add, data = parser.add_argument, os.environ.get("PATHAL_TEST_DATA")
    add("--data", type=Path, default=data, required=not data, help="Or set PATHAL_TEST_DATA.")
    add("--composites", type=Path, help="Made by `pathal compose`. Left out if not given.")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--seeds", type=int, nargs="+", default=[1, 2, 3], help="Each draws its own bags.")
    add(
        "--released", type=Path, help="Release 0.1's source. Unset: from this repository's history."
    )
    options = parser.parse_args(arguments)
    left_out = ("round",) if options.composites else ("round", "composites")
    names, seeds = [name for name in options.only if name not in left_out], options.seeds
    with tempfile.TemporaryDirectory() as scratch:
        released = partial(_released_curve, options.released or _unpack(Path(scratch)))
        calls = [(name, _draw(name, options, at), at, released) for name in names for at in seeds]
        runs = iter(in_processes(_run, calls))
    cases = {name: _case([next(runs) for _ in seeds]) for name in names}
    found: Figures = {"budgets": BUDGETS}
    found["cases"] = {
        name: {
            learner: {measure_: scores.over_seeds(values) for measure_, values in own.items()}
            for learner, own in case.items()
        }
        for name, case in cases.items()
    }
    found["targets"] = targets = [row for each in cases.items() for row in _targets(*each)]
    found["bars"] = bars = {
        f"{name}, {learner}": scores.saving(cases[name], learner)
        for name in FOCI
        if name in cases
        for learner in (PLAIN, CLICKS)
    }
    lines = [f"{name}\n\n{scores.table(case)}" for name, case in cases.items()]
    lines += [Table(["Case", "Learner", "Measure", "Result"], targets).as_markdown()] * bool(cases)
    if bars:
        found["ratio"] = float(gmean([own["times_fewer"] for own in bars.values()]))
        lines.append(f"On foci, the released auto needs {found['ratio']:.1f} times the readings.")
    if "round" in options.only:
        found["round"] = cost = _large_round(options.data)
        lines.append(
            f"A round on {LARGE_ROUND:,} slides of as many patches: {cost['seconds']:.1f} s, "
            f"{cost['cpu_seconds']:.1f} CPU-seconds, {cost['peak_gb']:.1f} GB."
        )
    return found | {"summary": "\n\n".join(lines)}


def _targets(name: str, case: Case) -> Iterator[list[str]]:
    for learner in (each for each in (PLAIN, CLICKS) if each in case):
        saving = scores.saving(case, learner)
        results = {
            "Readings to the bar": ", ".join(
                f"{score} {saving['bar'][score]:.3f}: {readings or 'not reached'}"
                for score, readings in saving["readings_by_score"].items()
            ),
            "Least lead": scores.least_lead(case, learner, (RELEASED,)),
            "Least gain from more readings": scores.least_gain(case, learner),
        }
        if name in FOCI:
            results["Least lead over the peers"] = scores.least_lead(case, learner, PEERS)
            hits = case[learner][scores.TOP_PATCH][:, BUDGETS.index(TOP_PATCH_READINGS)]
            results[f"Top patch in the focus at {TOP_PATCH_READINGS}"] = f"{hits.mean():.0%}"
        yield from ([name, learner, *each] for each in results.items())


@cache
def _library(data: Path, name: str) -> tuple[_foci.Library, tuple[str, ...]]:
    """Breast is split by patient. The others have too few patients, or none, and go by image."""
    manifest = data / name / "manifest.csv"
    if name == "prostate-patches":
        features = encode_library(manifest)
        kind, crop = np.divmod(np.arange(np.prod(features.shape[:2])), features.shape[1])
        # An image's number stands for the same one of every pattern, so each side has them all.
        return _foci.Library(features.reshape(len(kind), -1), kind, crop // CROPS_AN_IMAGE), ()
    cohort = load_cohort(partial(read_cohort, None, manifest, None))
    features = np.concatenate([cohort.store.read(slide.feature_key) for slide in cohort.slides])
    source = cohort.patient if name == "breast" else np.arange(len(features))
    return _foci.Library(features, cohort.truth, source), cohort.scheme.classes


@cache
def _composites(folder: Path) -> LabelledCohort:
    return load_cohort(partial(read_cohort, None, folder / "manifest.csv", None))


def _draw(name: str, options: argparse.Namespace, seed: int) -> Bagged:
    data, folder = options.data, options.composites
    rng, (tissue, _, shape) = stream(seed, name), name.partition("-")
    if name == "composites":
        return _foci.composites(_composites(folder), folder / "marks", seed % FOLDS)
    if tissue == "isup":
        return _foci.cores(_library(data, "prostate-patches")[0], rng, by_patient=bool(shape))
    if name == "shares":
        return _foci.shares(_library(data, "colorectal")[0], rng)
    library, classes = _library(data, tissue)
    if shape == "tiles":
        return _foci.tiles(library, rng)
    return _foci.foci(library, classes.index("carcinoma" if tissue == "breast" else "tumor"), rng)


def _run(name: str, cohort: Bagged, seed: int, released: Player) -> Run:
    with threads_for(RoundSettings()):
        run = dict(_play(cohort, seed, released, peers=name in FOCI))
    print(f"{name}, seed {seed}: {run}", file=sys.stderr)
    return run


def _case(runs: list[Run]) -> Case:
    return {
        learner: {
            measure_: np.array([[point[measure_] for point in run[learner]] for run in runs])
            for measure_ in points[0]
        }
        for learner, points in runs[0].items()
    }


def _play(
    cohort: Bagged, seed: int, released: Player, *, peers: bool
) -> Iterator[tuple[str, list[dict[str, float]]]]:
    def grading(probabilities: np.ndarray | None) -> dict[str, float]:
        tested = None if probabilities is None else probabilities[cohort.training :]
        return scores.grading(cohort, tested)

    yield RELEASED, list(map(grading, _kept(RELEASED, cohort, seed, released)))
    marks = _foci.clicks(cohort, stream(seed, "clicks"))
    for name, given in {PLAIN: {}, CLICKS: marks}.items():
        if name == PLAIN or marks:
            points = [
                grading(said.probabilities if said else None)
                | (scores.pointing(cohort, said) if marks else {})
                for said in curve(cohort, BUDGETS, seed, gleason=cohort.gleason, marks=given)
            ]
            yield name, points
    for name in PEERS if peers else ():
        answers = _kept(name, cohort, seed, partial(_peer_curve, name))
        yield name, [scores.grading(cohort, own) for own in answers]


def _kept(learner: str, cohort: Bagged, seed: int, play: Player) -> list[Any]:
    """Another learner's answers. They take most of the time, so pathal's data folder keeps them."""
    digest = hashlib.sha256(repr((learner, RELEASE, BUDGETS, seed)).encode())
    for part in (cohort.library, np.concatenate(cohort.drawn), cohort.truth):
        digest.update(part.tobytes())
    for code in ("_bag_curves.py", "_torchmil.py"):
        digest.update((REPOSITORY / "benchmarks" / code).read_bytes())
    path = Settings().home / "benchmarks" / "focus" / f"{digest.hexdigest()}.json"
    if not path.exists():
        answers = [own if own is None else own.tolist() for own in play(cohort, seed)]
        write_whole(path, json.dumps(answers).encode())
    return [own and np.array(own) for own in json.loads(path.read_bytes())]


def _peer_curve(name: str, cohort: Bagged, seed: int) -> list[Any]:
    from benchmarks._torchmil import peer_curve  # Only the foci need torchmil.

    return list(peer_curve(cohort, name, BUDGETS, seed))


def _unpack(folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise PathalError("Release 0.1 is not in this copy's history. Give --released FOLDER.")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def _released_curve(source: Path, cohort: Bagged, seed: int) -> list[Any]:
    folders = os.pathsep.join(str(source.resolve() / part) for part in ("backend", "worker"))
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "exchange.pickle")
        exchange.write_bytes(pickle.dumps((replace(cohort), BUDGETS, seed)))
        command = [sys.executable, "-m", "benchmarks._bag_curves", str(exchange)]
        environment = os.environ | {"PYTHONPATH": folders}
        subprocess.run(command, cwd=REPOSITORY, env=environment, check=True)
        return list(pickle.loads(exchange.read_bytes()))


def _large_round(data: Path) -> dict[str, float]:
    """A whole live round, by `pathal round`, with 60% of the slides labelled."""
    library = _library(data, "prostate-patches")[0]
    by_pattern = library.features.reshape(library.kind.max() + 1, -1, library.features.shape[1])
    size = LARGE_ROUND
    cohort = Cohort.draw(
        by_pattern, slides=size, patches=size, labelled=size * 3 // 5, test=size // 10
    )
    with tempfile.TemporaryDirectory() as scratch:
        cohort.make_project(Path(scratch))
        cost = measure(pathal, Path(scratch), "round", PROJECT)
    return cost.figures() | {"qwk": cost.result["metrics"]["test"]["score"]["value"]}
