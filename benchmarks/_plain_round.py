"""PathAL's round as one would first write it: PyTorch on the full features, and scikit-learn.

It has the width, batch size and epochs of pathal's own, and keeps every feature in memory.
"""

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from torch import Tensor, nn
from torch.nn import functional

from pathal.core.round_settings import RoundSettings
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning import curriculum, o2u
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.engines import cosine, schedule_for
from pathal_worker.learning.network import DROPOUT, WIDTH
from pathal_worker.learning.objectives import Ordinal, entropy

GROUPS = 12
LEARNING_RATE = 1e-3
INFERENCE_SLIDES = 64


class AttentionPooling(nn.Module):
    def __init__(self, features: int, outputs: int) -> None:
        super().__init__()
        self.embed = nn.Linear(features, WIDTH)
        self.attend = nn.Linear(WIDTH, 1)
        self.classify = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(WIDTH, outputs))

    def forward(self, bags: Tensor) -> tuple[Tensor, Tensor]:
        hidden = functional.relu(self.embed(bags))
        embedding = (self.attend(hidden).softmax(dim=1) * hidden).sum(dim=1)
        return self.classify(embedding), embedding


class PlainLearner:
    """Trained on construction. The first slides have `labels`."""

    def __init__(self, source: FeatureBags, labels: np.ndarray) -> None:
        torch.manual_seed(0)
        self.bags, self.target = _load(source), torch.from_numpy(labels)
        self.objective = Ordinal(int(labels.max()))
        self.network = AttentionPooling(self.bags.shape[2], self.objective.outputs)
        self.optimiser = torch.optim.Adam(self.network.parameters(), fused=True)
        self.schedule = schedule_for(RoundSettings(), np.full(len(labels), self.bags.shape[1]))
        for epoch in range(self.schedule.epochs):
            self.train_epoch(cosine(epoch / self.schedule.epochs))
        logits, self.embedding = self.infer(len(self.bags))
        self.grades = self.objective.labels(logits).numpy()

    def train_epoch(self, rate: float) -> None:
        self.network.train()
        self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
        for batch in torch.randperm(len(self.target)).split(self.schedule.batch_size):
            self.optimiser.zero_grad()
            logits, _ = self.network(self.bags.index_select(0, batch))
            self.objective.loss(logits, self.target[batch]).mean().backward()
            self.optimiser.step()

    @torch.no_grad()
    def infer(self, slides: int) -> tuple[Tensor, Tensor]:
        batches = self.bags[:slides].split(INFERENCE_SLIDES)
        logits, embedding = zip(*map(self.network.eval(), batches), strict=True)
        return torch.cat(logits), torch.cat(embedding)


def plain_round(
    store: FeatureStore, keys: list[str], labels: np.ndarray, training_slides: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Every slide's grade, and the three sets."""
    learner = PlainLearner(FeatureBags(len(keys), lambda row: store.read(keys[row])), labels)
    objective, labelled = learner.objective, len(labels)
    loss, uncertainty = torch.zeros(labelled), torch.zeros(training_slides - labelled)
    for epoch in range(epochs := o2u.CYCLES * o2u.CYCLE_EPOCHS):
        learner.train_epoch(o2u.cyclic_rate(epoch / epochs))
        logits, _ = learner.infer(training_slides)
        loss += objective.loss(logits[:labelled], learner.target)
        uncertainty += entropy(objective.probabilities(logits[labelled:]))
    complexity = _complexity(learner.embedding[:training_slides].numpy())
    return learner.grades, _select(loss.numpy(), uncertainty.numpy(), complexity)


def _load(source: FeatureBags) -> Tensor:
    bags = torch.empty(source.count, *source.read(0).shape)
    for row, bag in enumerate(bags):
        bag.copy_(torch.from_numpy(source.read(row)))
    sample = bags[:256].flatten(0, 1)
    mean, deviation = sample.mean(dim=0), sample.std(dim=0) + 1e-6
    return bags.sub_(mean).div_(deviation)


def _complexity(embedding: np.ndarray) -> np.ndarray:
    # Two dimensions, which is much quicker than the authors' three.
    places = TSNE(2, perplexity=curriculum.PERPLEXITY, n_jobs=-1, random_state=0)
    group = KMeans(GROUPS, random_state=0).fit_predict(places.fit_transform(embedding))
    complexity = np.empty_like(group)
    for number in np.unique(group):
        density = curriculum.densities(embedding[group == number], np.random.default_rng(0))
        kmeans = KMeans(3, random_state=0).fit(density[:, None])
        rank = (-kmeans.cluster_centers_[:, 0]).argsort().argsort()
        complexity[group == number] = rank[kmeans.labels_]
    return np.asarray(complexity)


def _select(
    loss: np.ndarray, uncertainty: np.ndarray, complexity: np.ndarray
) -> dict[str, np.ndarray]:
    informative, confident, noisy = RoundSettings(strategy="pathal").set_sizes(len(complexity))
    by_loss, by_uncertainty = np.argsort(-loss), len(loss) + np.argsort(-uncertainty)
    surest = by_uncertainty[informative:][::-1]
    return {
        "informative": by_uncertainty[:informative],
        "confident": surest[complexity[surest] != curriculum.HARD][:confident],
        "noisy": by_loss[complexity[by_loss] == curriculum.EASY][:noisy],
    }
