"""Small foci and clicks: `auto` against release 0.1's, and against attention MIL and CLAM."""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean, sem
from sklearn.metrics import roc_auc_score

from benchmarks import _foci
from benchmarks._bag_curves import Bagged, curve
from benchmarks._generated import PROJECT, Cohort
from benchmarks._measuring import measure, pathal
from benchmarks._torchmil import peer_curve
from benchmarks.round import encode_library
from pathal.core import metrics
from pathal.core.errors import PathalError
from pathal.core.round_settings import RoundSettings
from pathal.reports.html.page import Table
from pathal.sources.manifests import read_cohort
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.seeding import stream
from pathal_worker.simulation.cohort import load_cohort

RELEASE = "caf68a4"
REPOSITORY = Path(__file__).parents[1]
BUDGETS = (16, 32, 40, 80, 160, 320)
LARGE_ROUND = 1000  # Slides, and patches a slide.
CROPS_AN_IMAGE = 4
FOCI = ("colorectal-foci", "breast-foci")
PARTS = (*FOCI, "isup", "shares", "colorectal-tiles", "breast-tiles", "round")
RELEASED, PLAIN, CLICKS = "released auto", "auto", "auto, clicks"

Figures = dict[str, Any]
Scores = dict[str, list[float]]  # By measure, one for each budget.


def main(arguments: list[str]) -> Figures:
    parser = argparse.ArgumentParser("python -m benchmarks focus", description=__doc__)
    add, data = parser.add_argument, os.environ.get("PATHAL_TEST_DATA")
    add("--data", type=Path, default=data, required=not data, help="Or set PATHAL_TEST_DATA.")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--seeds", type=int, nargs="+", default=[1, 2, 3], help="Each draws its own bags.")
    add(
        "--released", type=Path, help="Release 0.1's source. Unset: from this repository's history."
    )
    options = parser.parse_args(arguments)
    cases, lines, found = {}, [], dict[str, Any]()
    with tempfile.TemporaryDirectory() as scratch, threads_for(RoundSettings()):
        released = partial(
            _released_curve, options.released or _unpack(Path(scratch)), Path(scratch)
        )
        for name in (name for name in options.only if name != "round"):
            runs = [
                dict(_play(_draw(name, options.data, seed), seed, released, peers=name in FOCI))
                for seed in options.seeds
            ]
            cases[name] = _means(runs)
            lines += [name, _table(cases[name])]
            print(*lines[-2:], sep="\n", file=sys.stderr)
    savings = {
        f"{name}, {learner}": _saving(cases[name][RELEASED], cases[name][learner])
        for name in FOCI
        if name in cases
        for learner in (PLAIN, CLICKS)
    }
    for name, own in savings.items():
        reached = f"with {own['readings']} readings" if own["readings"] else "never"
        lines.append(f"{name}: the released best AUC and accuracy are reached {reached}.")
    if savings:
        found["ratio"] = float(gmean([own["times_fewer"] for own in savings.values()]))
        lines.append(f"The released auto needs {found['ratio']:.1f} times the readings.")
    if "round" in options.only:
        found["round"] = cost = _large_round(options.data)
        lines.append(
            f"A round on {LARGE_ROUND:,} slides of as many patches: {cost['seconds']:.1f} s, "
            f"{cost['cpu_seconds']:.1f} CPU-seconds, {cost['peak_gb']:.1f} GB."
        )
    return found | {
        "budgets": BUDGETS,
        "cases": cases,
        "bars": savings,
        "summary": "\n\n".join(lines),
    }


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


def _draw(name: str, data: Path, seed: int) -> Bagged:
    rng, (tissue, _, shape) = stream(seed, name), name.partition("-")
    if name == "isup":
        return _foci.cores(_library(data, "prostate-patches")[0], rng)
    if name == "shares":
        return _foci.shares(_library(data, "colorectal")[0], rng)
    library, classes = _library(data, tissue)
    if shape == "tiles":
        return _foci.tiles(library, rng)
    return _foci.foci(library, classes.index("carcinoma" if tissue == "breast" else "tumor"), rng)


def _play(
    cohort: Bagged, seed: int, released: Callable[[Bagged, int], list[Any]], *, peers: bool
) -> Iterator[tuple[str, Scores]]:
    test = slice(cohort.training, None)
    yield RELEASED, _scores(cohort, [_on_test(cohort, each) for each in released(cohort, seed)])
    is_class = np.arange(len(Findings(cohort.scheme).patch_classes))
    marks = {
        row: (own[:, None] == is_class) & (is_class > 0)
        for row, own in enumerate(cohort.clicks[: cohort.training])
        if own.any()
    }
    for name in (PLAIN, CLICKS) if marks else (PLAIN,):
        given = marks if name == CLICKS else {}
        answers = list(curve(cohort, BUDGETS, seed, gleason=cohort.gleason, marks=given))
        scores = _scores(
            cohort, [_on_test(cohort, said.probabilities if said else None) for said in answers]
        )
        if marks and all(answers):
            focus = cohort.patch_class[test] > 0
            tops = (np.argmax(said.attention[test], axis=1) for said in answers if said)
            hits = (focus[np.arange(len(focus)), top][focus.any(axis=1)] for top in tops)
            scores["top patch in the focus"] = [float(each.mean()) for each in hits]
        yield name, scores
    if peers:
        for name in ("attention MIL", "CLAM"):
            yield name, _scores(cohort, list(peer_curve(cohort, name, BUDGETS, seed)))


def _on_test(cohort: Bagged, probabilities: np.ndarray | None) -> np.ndarray:
    """With no model yet, every class is as likely."""
    if probabilities is None:
        count = len(cohort.scheme.classes)
        probabilities = np.full((len(cohort.truth), count), 1 / count)
    return probabilities[cohort.training :]


def _scores(cohort: Bagged, curve_: Sequence[np.ndarray]) -> Scores:
    """Every learner's grade is its median, so that the learners are compared and not the rules."""
    truth, scheme, scores = cohort.truth[cohort.training :], cohort.scheme, Scores()
    for chances in curve_:
        guess = (chances.cumsum(1) < 0.5).sum(1) if scheme.ordered else chances.argmax(1)
        own = {"accuracy": (guess == truth).mean()}
        if scheme.ordered:
            confusion = metrics.confusion_matrix(truth, guess, len(scheme.classes))
            own["QWK"] = metrics.quadratic_kappa(confusion) or 0
        elif len(scheme.classes) == 2:
            own["AUC"] = roc_auc_score(truth, chances[:, 1])
        for measure_, value in own.items():
            scores.setdefault(measure_, []).append(float(value))
    return scores


def _means(runs: list[dict[str, Scores]]) -> Figures:
    def over_seeds(curves: list[list[float]]) -> Figures:
        error = sem(curves).tolist() if len(curves) > 1 else [0] * len(BUDGETS)
        return {"mean": np.mean(curves, axis=0).tolist(), "error": error}

    return {
        learner: {
            name: over_seeds([run[learner][name] for run in runs])
            for name in scores
            if all(name in run[learner] for run in runs)
        }
        for learner, scores in runs[0].items()
    }


def _saving(released: Figures, own: Figures) -> Figures:
    """The bar is the released best of each score. Missing it counts as twice the last budget."""
    bars = {name: max(found["mean"]) for name, found in released.items()}
    reached = np.all([np.array(own[name]["mean"]) >= bar for name, bar in bars.items()], axis=0)
    readings = BUDGETS[reached.argmax()] if reached.any() else None
    needed = max(BUDGETS[np.argmax(found["mean"])] for found in released.values())
    return {
        "bar": bars,
        "readings": readings,
        "times_fewer": needed / (readings or 2 * BUDGETS[-1]),
    }


def _table(case: Figures) -> str:
    rows = [
        [name, learner, *map("{:.3f} ± {:.3f}".format, found["mean"], found["error"])]
        for learner, scores in case.items()
        for name, found in scores.items()
    ]
    return Table(
        ["", "Readings", *map(str, BUDGETS)], sorted(rows, key=lambda r: r[0])
    ).as_markdown()


def _unpack(folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise PathalError("Release 0.1 is not in this copy's history. Give --released FOLDER.")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def _released_curve(source: Path, scratch: Path, cohort: Bagged, seed: int) -> list[Any]:
    exchange = scratch / "exchange.pickle"
    exchange.write_bytes(pickle.dumps((replace(cohort), BUDGETS, seed)))
    folders = os.pathsep.join(str(source.resolve() / part) for part in ("backend", "worker"))
    command = [sys.executable, "-m", "benchmarks._bag_curves", str(exchange)]
    subprocess.run(command, cwd=REPOSITORY, env=os.environ | {"PYTHONPATH": folders}, check=True)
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
