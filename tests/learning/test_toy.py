"""The PathAL paper's toy task. `pytest -s` prints the rates that docs/method.md quotes.

The paper gives the network and its epochs, but not how many points lie near the circle.
"""

import numpy as np
import pytest

from pathal.core.metrics import confusion_matrix
from pathal.core.progress import no_progress
from pathal.core.round_settings import RoundSettings, Standing
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.curriculum import HARD
from pathal_worker.learning.engines import Schedule, cosine
from pathal_worker.learning.evidence import gather_evidence
from pathal_worker.learning.network import Network, infer
from pathal_worker.learning.objectives import Softmax
from pathal_worker.learning.projection import Projection
from pathal_worker.learning.seeding import torch_seeded
from pathal_worker.learning.state import CohortState
from pathal_worker.learning.training import Trainer

POINTS = 1000
RADIUS = np.sqrt(8 / np.pi)  # Half of the square from -2 to 2 is inside.
HARD_MARGIN = 0.2
WRONG_LABELS = 50
KINDS = ("easy", "hard", "noisy")


class FourUnits(Network):
    def __init__(self):
        super().__init__(Softmax(2), features=2, width=4)

    def classify(self, embedding, *, dropout):
        return self.classifier(embedding)


def toy_confusion(seed, near_density):
    rng, rows = np.random.default_rng(seed), np.arange(POINTS)
    points = rng.uniform(-2, 2, size=(3 * POINTS, 1, 2))
    beyond = np.linalg.norm(points[:, 0], axis=1) - RADIUS
    is_kept = (abs(beyond) >= HARD_MARGIN) | (rng.random(len(points)) < near_density)
    points, beyond = points[is_kept][:POINTS], beyond[is_kept][:POINTS]
    labels, kind = (beyond > 0).astype(int), (abs(beyond) < HARD_MARGIN).astype(int)
    wrong = rng.choice(rows[kind == 0], WRONG_LABELS, replace=False)
    labels[wrong], kind[wrong] = 1 - labels[wrong], 2

    unchanged = Projection(np.zeros(2, "f"), np.ones(2, "f"), np.eye(2, dtype="f"))
    bags = FeatureBags.from_arrays(list(points)).packed(unchanged)
    trainer = Trainer(bags, labels, Softmax(2), RoundSettings(seed=seed))
    with torch_seeded(rng):
        network = FourUnits()
    trainer.fit(network, rows, Schedule(100, 32, 0.01, cosine), "Training", no_progress)
    state = CohortState(np.full(POINTS, Standing.LABELLED), labels, rows)
    output = infer(network, bags, rows)
    evidence = gather_evidence(
        trainer, network, output, state, no_progress, with_o2u=True, with_curriculum=True
    )
    # Figure 1(c): a high loss means a wrong label in a typical point, and a hard point otherwise.
    found = np.where(evidence.loss <= 0, 0, np.where(evidence.complexity == HARD, 1, 2))
    return confusion_matrix(kind, found, len(KINDS))


@pytest.mark.parametrize(("near_density", "hard"), [(1, 0.65), (0.4, 0.7)])
def test_the_toy_task_tells_easy_hard_and_noisy_points_apart(near_density, hard):
    confusion = sum(toy_confusion(seed, near_density) for seed in range(2))
    shares = confusion / confusion.sum(axis=1, keepdims=True)
    for kind, row in zip(KINDS, shares, strict=True):
        print(f"\n{kind} points called {KINDS}: {row.round(2)}", end="")
    assert (shares.diagonal() > [0.9, hard, 0.82]).all()
