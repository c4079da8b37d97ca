"""scikit-activeml's strategies, with logistic regression on the points that `auto` uses."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from skactiveml import pool
from skactiveml.classifier import SklearnClassifier
from sklearn.linear_model import LogisticRegression

from pathal.core.metrics import confusion_matrix
from pathal_worker.learning.auto import describing
from pathal_worker.simulation.replay import Fold

PEERS = ("margin", "BADGE", "Core-Set", "TypiClust")
QUERY_INVERSE_PENALTY = 10
INVERSE_PENALTIES = (1, 10, 100)

Confusions = list[list[list[list[int]]]]


def peer_curve(fold: Fold, name: str, batches: list[int], seed: int, cache: Path) -> Confusions:
    """The test confusion after each batch, under each penalty."""
    code = [Path(file).read_text() for file in (__file__, describing.__file__)]
    key = repr((fold.key, name, batches, seed, version("scikit-activeml"), code))
    path = cache / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
    if not path.exists():
        path.write_text(json.dumps(_play(fold, name, batches, seed)))
    curve: Confusions = json.loads(path.read_text())
    return curve


def _play(fold: Fold, name: str, batches: list[int], seed: int) -> Confusions:
    every = describing.plain_points(fold.bags, fold.training_rows)
    points, answers = every[fold.training_rows], fold.answers[fold.training_rows]
    classes, truth = list(range(len(fold.scheme.classes))), fold.truth[fold.test_rows]
    labels, curve = np.full(len(points), np.nan), []
    for size in batches:
        if name in ("Core-Set", "TypiClust"):
            kind = pool.CoreSet if name == "Core-Set" else pool.TypiClust
            picked = kind(random_state=seed).query(points, labels, batch_size=size)
        elif np.isnan(labels).all():
            picked = pool.RandomSampling(random_state=seed).query(points, labels, batch_size=size)
        else:
            strategy = pool.Badge(random_state=seed)
            if name == "margin":
                strategy = pool.UncertaintySampling("margin_sampling", random_state=seed)
            model = LogisticRegression(C=QUERY_INVERSE_PENALTY, max_iter=500)
            asker = SklearnClassifier(model, classes=classes, random_state=seed)
            picked = strategy.query(points, labels, asker, batch_size=size)
        labels[picked] = answers[picked]
        read, confusions = ~np.isnan(labels), []
        for inverse_penalty in INVERSE_PENALTIES:
            model = LogisticRegression(C=inverse_penalty, max_iter=500)
            chances = model.fit(points[read], answers[read]).predict_proba(every[fold.test_rows])
            guesses = model.classes_[chances.argmax(axis=1)]
            if fold.scheme.ordered:
                guesses = (chances @ model.classes_).round()
            confusions.append(confusion_matrix(truth, guesses, len(classes)).tolist())
        curve.append(confusions)
    return curve
