"""A trained model: its predictions, and the one file that holds it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, no_progress
from pathal.core.round_settings import RoundSettings
from pathal_worker.learning.auto.judge import Classifier
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.checkpoint import Tensors, prefixed, read_tensors, under, write_tensors
from pathal_worker.learning.engines import new_network
from pathal_worker.learning.network import Network, Output, infer
from pathal_worker.learning.objectives import objective_for
from pathal_worker.learning.projection import Projection
from pathal_worker.learning.seeding import stream, torch_seeded
from pathal_worker.learning.state import Floats, Integers

MODEL_FORMAT = 1


@dataclass(frozen=True)
class Predictions:
    probabilities: Floats  # [slides, classes]
    label: Integers
    embedding: Floats
    attention: list[Floats]  # For each slide, one weight a patch; they sum to 1.

    @property
    def confidence(self) -> Floats:
        return self.probabilities[np.arange(len(self.label)), self.label]


@dataclass(frozen=True)
class TrainedModel:
    network: Network
    projection: Projection | None
    scheme: LabelScheme
    settings: RoundSettings
    classifier: Classifier | None = None  # With `auto` and the frozen engine.
    metadata: dict[str, str] = field(default_factory=dict)  # What was given to `save`.

    def predict(self, bags: Bags, progress: Progress = no_progress) -> Predictions:
        packed = bags.packed(self.projection, progress)
        return self.predictions_from(infer(self.network, packed, np.arange(len(packed))), packed)

    def predictions_from(self, output: Output, bags: PackedBags) -> Predictions:
        """`output` is the network's, for every slide of `bags`."""
        objective, ordered = self.network.objective, self.scheme.ordered
        probabilities = objective.probabilities(output.logits).numpy()
        label = objective.labels(output.logits).numpy()
        if self.classifier:
            probabilities = self.classifier.probabilities(bags, probabilities, ordered=ordered)
        if self.settings.strategy == "auto":
            # The rounded mean, which is the papers' rule, can be a grade that is itself unlikely.
            median = (probabilities.cumsum(axis=1) < 0.5).sum(axis=1)
            label = median if ordered else probabilities.argmax(axis=1)
        return Predictions(
            probabilities=probabilities.astype(np.float32),
            label=label,
            embedding=output.embedding.numpy(),
            attention=np.split(output.attention.numpy(), bags.starts[1:]),
        )

    def save(self, path: Path, metadata: dict[str, str]) -> None:
        tensors = prefixed("network", self.network.state_dict())
        if self.projection:
            tensors |= _as_tensors("projection", asdict(self.projection))
        if self.classifier:
            tensors |= _as_tensors("classifier", self.classifier.arrays())
        own = {
            "pathal.format": str(MODEL_FORMAT),
            "pathal.scheme": self.scheme.model_dump_json(),
            "pathal.settings": self.settings.model_dump_json(),
        }
        write_tensors(path, tensors, metadata | own)


def load_model(path: Path) -> TrainedModel:
    try:
        tensors, metadata = read_tensors(path)
    except (OSError, SafetensorError) as error:
        raise PathalError(f"{path} cannot be read as a model: {error}") from error
    if metadata.pop("pathal.format", None) != str(MODEL_FORMAT):
        raise PathalError(
            f"{path} is not a model that this pathal can read. Run a round to train a new one."
        )
    scheme = LabelScheme.model_validate_json(metadata.pop("pathal.scheme"))
    settings = RoundSettings.model_validate_json(metadata.pop("pathal.settings"))
    arrays = _as_arrays("projection", tensors)
    projection = Projection(**arrays) if arrays else None
    arrays = _as_arrays("classifier", tensors)
    classifier = Classifier.from_arrays(arrays) if arrays else None
    with torch_seeded(stream(0, "weights that are about to be replaced")):
        network = new_network(settings, objective_for(scheme), projection, loading=True)
    network.load_state_dict(under("network", tensors))
    return TrainedModel(network.eval(), projection, scheme, settings, classifier, metadata)


def _as_tensors(prefix: str, arrays: dict[str, NDArray[Any]]) -> Tensors:
    return prefixed(prefix, {name: torch.from_numpy(array) for name, array in arrays.items()})


def _as_arrays(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    return {name: tensor.numpy() for name, tensor in under(prefix, tensors).items()}
