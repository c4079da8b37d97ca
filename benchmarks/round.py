"""Live rounds at PANDA's size, by `pathal round`, beside plain PyTorch and scikit-learn."""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from PIL import Image
from sqlalchemy import exists, select

from benchmarks._generated import PROJECT, SCHEME, SLIDES_A_PATIENT, Cohort
from benchmarks._measuring import measure, pathal
from benchmarks._plain_round import PlainLearner, plain_round
from benchmarks._tissue import add_data_option
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.metrics import confusion_matrix, quadratic_kappa
from pathal.core.round_settings import RoundSettings, StrategyName
from pathal.core.settings import Settings
from pathal.platform.database import Database
from pathal.sources.manifests import read_cohort
from pathal.study.models.labelling import EntryState, QueueEntry
from pathal_worker.encoding.encoder import warm_encoder
from pathal_worker.encoding.store import Features, FeatureStore
from pathal_worker.synthetic.composites import FOLDS, SOURCE_SCHEME, split_sources

STRATEGIES: tuple[StrategyName, ...] = ("auto", "pathal")
PATCHES = 36
LABELLED_SHARE = 0.6
TEST_SLIDES = 500
FOLD_LABELS = 2000
CROP_SHARE = 0.7
FIRST = "auto, first round"
QWK_SLACK = 0.03
LOOK_SECONDS = 0.05


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks round", description=__doc__)
    what = "Graded patches, as for `pathal compose`."
    add_data_option(parser, "--manifest", "prostate-patches/manifest.csv", what)
    parser.add_argument("--slides", type=int, default=10_616, help="Besides 500 to test on.")
    options = parser.parse_args(arguments)
    library = encode_library(options.manifest)
    slides = options.slides - options.slides % SLIDES_A_PATIENT
    rounds = _time_rounds(_draw(library, slides, round(LABELLED_SHARE * slides)))
    plain = rounds["plain"]["seconds"]
    ratios = {name: plain / own["seconds"] for name, own in rounds.items() if name != "plain"}
    ratios["auto, until the queue is filled"] = plain / rounds["auto"]["queue_seconds"]
    folds = _score_every_fold(library, min(slides, FOLD_LABELS))
    for strategy in STRATEGIES:
        if np.mean(folds[strategy]) < np.mean(folds["plain"]) - QWK_SLACK:
            raise PathalError(f"{strategy} grades worse than the baseline: {folds}")
    lines = [
        f"{name}: {own['seconds']:.1f} s, {own['peak_gb']:.1f} GB, QWK {own['qwk']:.3f}"
        + (f", queue filled after {own['queue_seconds']:.1f} s" if name in ratios else "")
        for name, own in rounds.items()
    ]
    lines += [f"{name}: {ratio:.1f}× as fast" for name, ratio in ratios.items()]
    lines += [f"{name}: mean QWK {np.mean(own):.3f} over {own}" for name, own in folds.items()]
    return {
        "ratio": round(ratios["auto"], 2),
        "ratios": {name: round(ratio, 2) for name, ratio in ratios.items()},
        "rounds": rounds,
        "qwk_by_fold": folds,
        "summary": "\n".join(lines),
    }


def _time_rounds(cohort: Cohort) -> dict[str, dict[str, float]]:
    """A project's first round, each strategy's next one, and the baseline."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        keys = cohort.make_project(home)
        store, labels = FeatureStore(home / "features"), cohort.grade[: cohort.labelled]
        plain = measure(plain_round, store, keys, labels, len(cohort) - cohort.test)
        grades, sets = plain.result
        rounds = {"plain": plain.figures() | {"qwk": _qwk(cohort, grades)}}

        def time_round(folder: Path, strategy: str) -> dict[str, float]:
            cost = measure(_watched_round, folder, strategy)
            metrics, queue_seconds = cost.result
            if metrics["informative"] != len(sets["informative"]):
                raise PathalError(f"{strategy} did not queue as many slides as the baseline.")
            qwk = round(metrics["test"]["score"]["value"], 3)
            return cost.figures() | {"qwk": qwk, "queue_seconds": round(queue_seconds, 2)}

        rounds[FIRST] = time_round(_copy(home, FIRST), "auto")
        # A round that decides nothing leaves the next with the baseline's labels.
        pathal(home, "round", PROJECT, "--informative", 0, "--confident", 0, "--noisy", 0)
        return rounds | {each: time_round(_copy(home, each), each) for each in STRATEGIES}


def _copy(home: Path, name: str) -> Path:
    fresh = home.with_name(name)
    shutil.copytree(home, fresh, ignore=lambda *_: ["features"])
    (fresh / "features").symlink_to(home / "features")
    return fresh


def _watched_round(home: Path, strategy: str) -> tuple[dict[str, Any], float]:
    """Its metrics, and the seconds until another connection sees slides in the queue."""
    database = Database.open(Settings(home=home, database_url=None, broker_url=None))
    is_filled = select(exists().where(QueueEntry.state == EntryState.OPEN))
    started, ended = time.perf_counter(), Event()

    def watch() -> float:
        while not ended.wait(LOOK_SECONDS):
            with database.transaction() as session:
                if session.scalar(is_filled):
                    break
        return time.perf_counter() - started

    with ThreadPoolExecutor(1) as watcher:
        watched = watcher.submit(watch)
        try:
            done = pathal(home, "round", PROJECT, "--strategy", strategy)
        finally:
            ended.set()
    return done["metrics"], watched.result()


def _score_every_fold(library: Features, labelled: int) -> dict[str, list[float]]:
    """The score depends far more on which few images are held out than on the learner."""
    scores: dict[str, list[float]] = {name: [] for name in (*STRATEGIES, "plain")}
    for fold in range(FOLDS):
        cohort = _draw(np.roll(library, fold * library.shape[1] // FOLDS, 1), labelled, labelled)
        for strategy in STRATEGIES:
            settings = RoundSettings(strategy=strategy, informative=0, confident=0, noisy=0)
            scores[strategy].append(_qwk(cohort, cohort.run_round(settings, explain=False)))
        learner = PlainLearner(cohort.bags(), cohort.grade[:labelled])
        scores["plain"].append(_qwk(cohort, learner.grades))
    return scores


def _draw(library: Features, slides: int, labelled: int) -> Cohort:
    return Cohort.draw(
        library, slides=slides + TEST_SLIDES, patches=PATCHES, labelled=labelled, test=TEST_SLIDES
    )


def _qwk(cohort: Cohort, grades: np.ndarray) -> float:
    test = slice(-cohort.test, None)
    qwk = quadratic_kappa(confusion_matrix(cohort.grade[test], grades[test], len(SCHEME.classes)))
    assert qwk is not None
    return round(qwk, 3)


def encode_library(manifest: Path) -> Features:
    """[pattern, patch, width]: four crops of each image. A pattern's last quarter is one pool."""
    spec = EncodingSpec()
    pools = split_sources(read_cohort(manifest.parent, manifest, SOURCE_SCHEME).entries)
    count = min(len(entries) for pool in pools for entries in pool.values())
    library = []
    for pattern in pools[0]:
        images = [Image.open(entry.path) for pool in pools for entry in pool[pattern][:count]]
        crops = [crop for image in images for crop in _crops(image, spec.patch_size_px)]
        library.append(warm_encoder(spec.encoder).encode(np.stack(crops)))
    return np.stack(library)


def _crops(image: Image.Image, size_px: int) -> list[np.ndarray]:
    side = CROP_SHARE * min(image.size)
    return [
        np.asarray(image.convert("RGB").resize((size_px, size_px), box=(x, y, x + side, y + side)))
        for x, y in product((0, image.width - side), (0, image.height - side))
    ]
