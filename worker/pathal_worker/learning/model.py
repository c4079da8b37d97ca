"""A trained model: its predictions, and the one file that holds it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError

from pathal.errors import PathalError
from pathal.labels import LabelScheme
from pathal.rounds.settings import RoundSettings
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.checkpoint import prefixed, read_tensors, under, write_tensors
from pathal_worker.learning.engines import new_network
from pathal_worker.learning.network import Network, Output, infer
from pathal_worker.learning.objectives import Objective, objective_for
from pathal_worker.learning.progress import Progress, no_progress
from pathal_worker.learning.projection import Projection
from pathal_worker.learning.seeding import stream, torch_seeded
from pathal_worker.learning.state import Floats, Integers

FORMAT = "1"


@dataclass(frozen=True)
class Predictions:
    probabilities: Floats  # [slides, classes]
    label: Integers
    embedding: Floats
    attention: list[Floats]  # For each slide, one weight a patch; they sum to 1.


def predictions_from(output: Output, objective: Objective, bags: PackedBags) -> Predictions:
    return Predictions(
        probabilities=objective.probabilities(output.logits).float().numpy(),
        label=objective.labels(output.logits).numpy(),
        embedding=output.embedding.numpy(),
        attention=np.split(output.attention.numpy(), bags.starts[1:]),
    )


@dataclass(frozen=True)
class TrainedModel:
    network: Network
    projection: Projection | None
    scheme: LabelScheme
    settings: RoundSettings
    metadata: dict[str, str] = field(default_factory=dict)  # What was given to `save`.

    def predict(self, bags: Bags, progress: Progress = no_progress) -> Predictions:
        packed = bags.packed(self.projection, progress)
        output = infer(self.network, packed, np.arange(len(packed)))
        return predictions_from(output, self.network.objective, packed)

    def save(self, path: Path, metadata: dict[str, str]) -> None:
        tensors = prefixed("network", self.network.state_dict())
        if self.projection:
            arrays = asdict(self.projection)
            tensors |= prefixed("projection", {k: torch.from_numpy(a) for k, a in arrays.items()})
        own = {
            "pathal.format": FORMAT,
            "pathal.scheme": self.scheme.model_dump_json(),
            "pathal.settings": self.settings.model_dump_json(),
        }
        write_tensors(path, tensors, metadata | own)


def load_model(path: Path) -> TrainedModel:
    try:
        tensors, metadata = read_tensors(path)
    except (OSError, SafetensorError) as error:
        raise PathalError(f"{path} cannot be read as a model: {error}") from error
    if metadata.pop("pathal.format", None) != FORMAT:
        raise PathalError(
            f"{path} is not a pathal model of format {FORMAT}. Run a round to train a new one."
        )
    scheme = LabelScheme.model_validate_json(metadata.pop("pathal.scheme"))
    settings = RoundSettings.model_validate_json(metadata.pop("pathal.settings"))
    arrays = {name: tensor.numpy() for name, tensor in under("projection", tensors).items()}
    projection = Projection(**arrays) if arrays else None
    with torch_seeded(stream(0, "weights that are about to be replaced")):
        network = new_network(settings, objective_for(scheme), projection, loading=True)
    network.load_state_dict(under("network", tensors))
    return TrainedModel(network.eval(), projection, scheme, settings, metadata)
