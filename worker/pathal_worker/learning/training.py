"""The one training loop, shared by both engines, O2U and the committee."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from pathal.core.errors import PathalError
from pathal.core.progress import Progress
from pathal.core.round_settings import RoundSettings
from pathal_worker.cuda_graphs import replayed_in_training
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.checkpoint import Checkpoint, Tensors, prefixed, under
from pathal_worker.learning.engines import Schedule, new_network, schedule_for
from pathal_worker.learning.network import Network
from pathal_worker.learning.objectives import Objective
from pathal_worker.learning.seeding import stream, torch_seeded
from pathal_worker.learning.state import Integers

# PyTorch's defaults (Kingma and Ba 2015).
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAM |= {"amsgrad": False, "maximize": False, "fused": True}
_MOMENTS = ("exp_avg", "exp_avg_sq")


@dataclass(frozen=True)
class Trainer:
    """A stage's name is its progress text, its random stream and its key in the checkpoint."""

    bags: PackedBags
    target: Integers
    objective: Objective
    settings: RoundSettings
    checkpoint: Checkpoint | None = None

    def train(self, rows: Integers, stage: str, progress: Progress) -> Network:
        with torch_seeded(stream(self.settings.seed, stage)):
            network = new_network(
                self.settings, self.objective, self.bags.projection, loading=False
            )
        if network.backbone and not self.settings.recipe.pretrained:
            network.backbone.standardise_to(self.bags, rows)
        self.fit(network, rows, self.schedule(rows), stage, progress)
        return network

    def schedule(self, rows: Integers) -> Schedule:
        return schedule_for(self.settings, self.bags.lengths[rows])

    def fit(
        self,
        network: Network,
        rows: Integers,
        schedule: Schedule,
        stage: str,
        progress: Progress,
        observe: Callable[[], Tensor] | None = None,
    ) -> list[Tensor]:
        """Train in place, and return what `observe` saw after each epoch."""
        features: Callable[[Tensor], Tensor] = network.features
        if network.backbone and network.device.type == "cuda":
            features = replayed_in_training(network.backbone, int(self.bags.lengths[rows].max()))
        run = _Run(network, features, schedule.weight_decay)
        if self.checkpoint and (saved := self.checkpoint.load(stage)):
            run.restore(saved)
        while run.epoch < schedule.epochs:
            # Each epoch has its own stream, so a checkpoint need hold no generator's state.
            rng = stream(self.settings.seed, f"{stage} {run.epoch}")
            with torch_seeded(rng):
                accuracy = self._epoch(
                    run, rng.permutation(rows), schedule, lambda share: progress(stage, share)
                )
            if observe:
                run.seen.append(observe())
            is_met = schedule.stop_at_accuracy is not None and accuracy >= schedule.stop_at_accuracy
            run.epoch = schedule.epochs if is_met else run.epoch + 1
            if self.checkpoint:
                self.checkpoint.save(stage, run.tensors())
        network.eval()
        return run.seen

    def _epoch(
        self, run: "_Run", rows: Integers, schedule: Schedule, report: Callable[[float], None]
    ) -> float:
        """One pass over `rows`. Returns the accuracy met along the way."""
        run.network.train()
        labels = torch.from_numpy(self.target[rows]).long().to(run.network.device)
        # Even batches: a last one of a single slide would upset batch normalisation.
        steps = max(1, len(rows) // schedule.batch_size)
        batches = zip(np.array_split(rows, steps), labels.tensor_split(steps), strict=True)
        answers = []
        for step, (batch, batch_labels) in enumerate(batches):
            share = (run.epoch + step / steps) / schedule.epochs
            report(share)
            patches, lengths = self.bags.take(batch)
            logits = run.network(run.features(patches), lengths)
            self.objective.loss(logits, batch_labels).mean().backward()
            run.step(schedule.learning_rate * schedule.shape(share))
            answers.append(logits.detach())
        logits = torch.cat(answers)
        if not logits.isfinite().all():
            raise PathalError("Training diverged. Lower the recipe's learning rate.")
        return float((self.objective.labels(logits) == labels).float().mean())


class _Run:
    """A network on its way through a schedule, with Adam's moments.

    `torch.optim.Adam` would keep those, but making one takes a second to import the compiler.
    """

    def __init__(
        self, network: Network, features: Callable[[Tensor], Tensor], weight_decay: float
    ) -> None:
        self.network, self.features, self.epoch = network, features, 0
        self.seen: list[Tensor] = []
        decayed: list[Tensor] = [network.embed.weight, network.attend.weight]
        free = [p for p in network.parameters() if all(p is not other for other in decayed)]
        self._groups = (decayed, weight_decay), (free, 0)
        self._moments = {
            own: {name: torch.zeros_like(own) for name in _MOMENTS} | {"step": own.new_zeros(())}
            for own in (*decayed, *free)
        }

    def step(self, rate: float) -> None:
        """Follow the gradients, and clear them."""
        for group, decay in self._groups:
            moved = [own for own in group if own.grad is not None]
            means, squares, steps = (
                [self._moments[own][name] for own in moved] for name in (*_MOMENTS, "step")
            )
            gradients = [cast(Tensor, own.grad) for own in moved]
            adam(moved, gradients, means, squares, [], steps, lr=rate, weight_decay=decay, **_ADAM)
            for own in moved:
                own.grad = None

    def tensors(self) -> Tensors:
        tensors = {"epoch": torch.tensor(self.epoch)}
        tensors |= prefixed("network", self.network.state_dict())
        tensors |= {f"seen/{epoch}": seen for epoch, seen in enumerate(self.seen)}
        for index, moments in enumerate(self._moments.values()):
            tensors |= prefixed(f"optimiser/{index}", moments)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        self.epoch = int(tensors["epoch"])
        self.network.load_state_dict(under("network", tensors))
        self.seen = [tensors[f"seen/{epoch}"] for epoch in range(len(under("seen", tensors)))]
        for index, moments in enumerate(self._moments.values()):
            for name, saved in under(f"optimiser/{index}", tensors).items():
                moments[name].copy_(saved)
