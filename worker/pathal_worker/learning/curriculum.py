"""Curriculum classification: how typical each slide is among its look-alikes, with no labels.

Algorithm 1 of Li et al. 2022, with the departures that docs/method.md lists. The densest slides of
a group are EASY. Every array has a row for each slide of the training set.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from openTSNE import TSNE
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from pathal_worker.learning.seeding import at_most, draw_seed
from pathal_worker.learning.state import Floats, Integers

EASY, MEDIUM, HARD = range(3)

NEIGHBOURS = 5
MIN_GROUP_SIZE = 10  # On average. A small cohort gets fewer groups.
PERPLEXITY = 40
DENSITY_PERCENTILE = 60
# These two bound the cost for each slide, whatever the cohort's size.
LANDMARKS = 500
DENSITY_REFERENCES = 2000


class Curriculum(NamedTuple):
    group: Integers
    complexity: Integers


def classify(appearance: Floats, outputs: Floats, rng: np.random.Generator) -> Curriculum:
    """`outputs` are the network's class distributions, which stand for the paper's deep features.

    There is a group for each class, as the paper wants each to hold "similar diagnoses".
    """
    outputs = _around(appearance, outputs, rng)
    count = min(outputs.shape[1], max(1, len(outputs) // MIN_GROUP_SIZE))
    group = _cluster(outputs, count, rng)
    complexity = np.empty_like(group)
    for number in np.unique(group):
        members = group == number
        complexity[members] = _rank_by_density(densities(outputs[members], rng), rng)
    return Curriculum(group, complexity)


def _around(appearance: Floats, outputs: Floats, rng: np.random.Generator) -> Floats:
    """The mean output of the other slides that look most like each one.

    A network that has memorised a wrong label gives that slide an odd output. By its own output
    the slide would be hard, and so could never be flagged.
    """
    references = at_most(np.arange(len(appearance)), DENSITY_REFERENCES, rng)
    if len(references) <= NEIGHBOURS:
        return outputs
    search = NearestNeighbors(n_neighbors=NEIGHBOURS + 1, algorithm="brute")
    nearest = search.fit(appearance[references]).kneighbors(appearance, return_distance=False)
    return np.asarray(outputs[references[nearest[:, 1:]]].mean(axis=1))


def draw_map(embedding: Floats, rng: np.random.Generator) -> Floats:
    """t-SNE of a sample of landmarks. Every other slide is put among its nearest landmarks."""
    landmarks = np.unique(at_most(embedding, LANDMARKS, rng), axis=0)
    if len(landmarks) < 4:
        places = np.eye(len(landmarks), 2)
    else:
        tsne = TSNE(
            perplexity=min(PERPLEXITY, (len(landmarks) - 1) / 3),
            early_exaggeration_iter=75,
            n_iter=175,
            neighbors="exact",
            negative_gradient_method="bh",
            random_state=draw_seed(rng),
        )
        places = np.asarray(tsne.fit(landmarks))
    neighbours = NearestNeighbors(n_neighbors=min(3, len(landmarks)), algorithm="brute")
    distances, nearest = neighbours.fit(landmarks).kneighbors(embedding)
    pull = 1 / (distances.astype(float) ** 4 + 1e-30)
    map_xy = np.einsum("sn,snx->sx", pull / pull.sum(axis=1, keepdims=True), places[nearest])
    return np.asarray(map_xy, dtype=np.float32)


def densities(embedding: Floats, rng: np.random.Generator) -> Integers:
    """For each slide, how many of the group lie nearer than the group's 60th percentile."""
    references = at_most(embedding, DENSITY_REFERENCES, rng)
    cutoff = np.percentile(euclidean_distances(references, squared=True), DENSITY_PERCENTILE)
    blocks = np.array_split(embedding, 1 + len(embedding) // DENSITY_REFERENCES)
    return np.concatenate(
        [(euclidean_distances(b, references, squared=True) < cutoff).sum(axis=1) for b in blocks]
    )


def grade_concentration(group: ArrayLike, grades: ArrayLike) -> float:
    """The mean negative entropy of the grades within each group: 0 when no group mixes grades.

    Slides whose group or grade is -1 are left out.
    """
    group, grades = np.asarray(group), np.asarray(grades)
    known = (group >= 0) & (grades >= 0)
    counts = [np.bincount(grades[known & (group == number)]) for number in np.unique(group[known])]
    return -float(np.mean([entropy(count) for count in counts]))


def _rank_by_density(density: Integers, rng: np.random.Generator) -> Integers:
    cluster = _cluster(density[:, None].astype(np.float32), 3, rng)
    means = np.bincount(cluster, density) / np.bincount(cluster)
    return np.argsort(np.argsort(-means))[cluster]


def _cluster(points: Floats, count: int, rng: np.random.Generator) -> Integers:
    count = min(count, len(np.unique(points, axis=0)))
    kmeans = KMeans(count, n_init=3, random_state=draw_seed(rng))
    return np.asarray(kmeans.fit_predict(points), dtype=np.int64)
