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
from pathal_worker.learning.auto.classifier import Classifier, upgraded
from pathal_worker.learning.auto.summary import end_to_end
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.checkpoint import Tensors, prefixed, read_tensors, under, write_tensors
from pathal_worker.learning.engines import new_network
from pathal_worker.learning.familiarity import Familiarity
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.network import Network, Output, infer
from pathal_worker.learning.objectives import objective_for
from pathal_worker.learning.projection import Projection
from pathal_worker.learning.seeding import stream, torch_seeded
from pathal_worker.learning.state import Doubles, Floats, Integers

MODEL_FORMAT = 2


@dataclass(frozen=True)
class Predictions:
    probabilities: Floats  # [slides, classes]
    label: Integers
    attention: list[Floats]  # For each slide, one weight a patch; they sum to 1.
    # For each slide, [patches, the patch classes of `Findings`]. Only if patches decide the label.
    patch_probabilities: list[Floats] | None = None

    @property
    def confidence(self) -> Floats:
        return self.probabilities[np.arange(len(self.label)), self.label]


@dataclass(frozen=True)
class TrainedModel:
    """The kernel learner with the frozen engine has a classifier, and all else has a network.

    A classifier for bags in a version 1 file also has a network, and they answer together.
    """

    projection: Projection | None
    scheme: LabelScheme
    settings: RoundSettings
    network: Network | None = None
    classifier: Classifier | None = None
    metadata: dict[str, str] = field(default_factory=dict)  # What was given to `save`.
    familiarity: Familiarity | None = None  # Only a project's round fits it.

    def predict(self, bags: Bags, progress: Progress = no_progress) -> Predictions:
        packed = bags.packed(self.projection, progress)
        if self.network is None:
            assert self.classifier is not None
            points, scores = self.classifier.look_at(packed)
            probabilities = self.classifier.probabilities(points, ordered=self.scheme.ordered)
            return self.from_classifier(probabilities, scores, packed)
        return self.from_output(infer(self.network, packed, np.arange(len(packed))), packed)

    def from_classifier(
        self, probabilities: Doubles, patch_scores: list[Floats] | None, bags: PackedBags
    ) -> Predictions:
        """The answers and maps of every slide of `bags`. Plain images have no `patch_scores`."""
        rating, lengths = self.classifier.rating if self.classifier else None, bags.lengths
        if patch_scores is None or rating is None:
            return self._predictions(probabilities, bags.split(1 / lengths.repeat(lengths)))
        findings = Findings(self.scheme)
        # A patch shows a finding only if its slide has it. So a slide that is surely negative stays
        # dark, whichever of its patches scores best.
        has = (probabilities @ findings.of_labels).repeat(lengths, axis=0)
        shown = rating(*end_to_end(patch_scores)) * has
        totals = shown.sum(axis=1) + 1e-30
        weights = totals / np.add.reduceat(totals, lengths.cumsum() - lengths).repeat(lengths)
        maps = bags.split(findings.chances(shown)) if rating.is_mapped else None
        return self._predictions(probabilities, bags.split(weights), maps)

    def from_output(self, output: Output, bags: PackedBags) -> Predictions:
        """The network's answers, from its output for every slide of `bags`."""
        objective = objective_for(self.scheme)
        probabilities = objective.probabilities(output.logits).numpy()
        weights = bags.split(output.attention.numpy())
        if not self.settings.learning.gives_median_grade:
            label = objective.labels(output.logits).numpy()
            return Predictions(probabilities.astype(np.float32), label, weights)
        if self.classifier:
            points, _ = self.classifier.look_at(bags)
            own = self.classifier.probabilities(points, ordered=self.scheme.ordered)
            joint = np.sqrt(own * (probabilities + 1e-4))
            probabilities = joint / joint.sum(axis=1, keepdims=True)
        return self._predictions(probabilities, weights)

    def _predictions(
        self, probabilities: Doubles, weights: list[Floats], of_patches: list[Floats] | None = None
    ) -> Predictions:
        # The rounded mean, which is the papers' rule, can be a grade that is itself unlikely.
        median = (probabilities.cumsum(axis=1) < 0.5).sum(axis=1)
        label = median if self.scheme.ordered else probabilities.argmax(axis=1)
        return Predictions(probabilities.astype(np.float32), label, weights, of_patches)

    def save(self, path: Path, metadata: dict[str, str]) -> None:
        tensors = prefixed("network", self.network.state_dict()) if self.network else {}
        if self.projection:
            tensors |= _as_tensors("projection", asdict(self.projection))
        if self.classifier:
            tensors |= _as_tensors("classifier", self.classifier.arrays())
        if self.familiarity:
            tensors |= _as_tensors("familiarity", asdict(self.familiarity))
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
    if (version := metadata.pop("pathal.format", None)) not in ("1", str(MODEL_FORMAT)):
        raise PathalError(
            f"{path} is not a model that this pathal can read. Run a round to train a new one."
        )
    scheme = LabelScheme.model_validate_json(metadata.pop("pathal.scheme"))
    settings = RoundSettings.model_validate_json(metadata.pop("pathal.settings"))
    arrays = _as_arrays("projection", tensors)
    projection = Projection(**arrays) if arrays else None
    arrays = _as_arrays("familiarity", tensors)
    familiarity = Familiarity(**arrays) if arrays else None
    arrays = _as_arrays("classifier", tensors)
    classifier = None
    if arrays:
        classifier = Classifier.from_arrays(upgraded(arrays) if version == "1" else arrays)
        if not (version == "1" and classifier.describer.is_for_bags):
            return TrainedModel(
                projection, scheme, settings, None, classifier, metadata, familiarity
            )
    with torch_seeded(stream(0, "weights that are about to be replaced")):
        network = new_network(settings, objective_for(scheme), projection, loading=True)
    network.load_state_dict(under("network", tensors))
    return TrainedModel(
        projection, scheme, settings, network.eval(), classifier, metadata, familiarity
    )


def _as_tensors(prefix: str, arrays: dict[str, NDArray[Any]]) -> Tensors:
    return prefixed(prefix, {name: torch.from_numpy(array) for name, array in arrays.items()})


def _as_arrays(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    return {name: tensor.numpy() for name, tensor in under(prefix, tensors).items()}
