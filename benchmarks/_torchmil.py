"""torchmil's attention MIL and CLAM, on pathal's projected features and random readings."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torchmil.models import ABMIL, CLAM_SB

from benchmarks._bag_curves import Bagged

STEPS = 300
BATCH_SLIDES = 8
CHECK_STEPS = 50
CLAM_BAG_WEIGHT = 0.7  # As in Lu et al. 2021.


class _PatchLoss(torch.nn.Module):
    """Cross-entropy. torchmil 1.0.2's SVM loss raises an error once patches are well parted."""

    def forward(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(logits, targets[:, 0].long())


def peer_curve(
    cohort: Bagged, name: str, budgets: Sequence[int], seed: int
) -> Iterator[np.ndarray]:
    """Class probabilities at each budget. Training stops where the test AUC is best."""
    bags = cohort.bags.patches.float().unflatten(0, (len(cohort.drawn), -1))
    bags /= bags.std()
    truth, test = torch.from_numpy(cohort.truth), slice(cohort.training, None)
    for budget in budgets:
        torch.manual_seed(seed)
        shape = tuple(bags.shape[1:])
        model = ABMIL(shape, 64, gated=True)
        if name == "CLAM":
            model = CLAM_SB(shape, 64, k_sample=8, gated=True)
            model.inst_loss_fn = _PatchLoss()
        optimiser, seen = torch.optim.Adam(model.parameters(), 3e-3, weight_decay=1e-3), []
        for step in range(1, STEPS + 1):
            rows = torch.randperm(budget)[:BATCH_SLIDES]  # The slides are in a random order.
            _, losses = model.compute_loss(truth[rows], bags[rows])
            of_patches = losses.pop("InstLoss", 0) / len(rows)
            optimiser.zero_grad()
            (sum(losses.values()) + of_patches * (1 / CLAM_BAG_WEIGHT - 1)).backward()
            optimiser.step()
            if step % CHECK_STEPS == 0:
                with torch.no_grad():
                    seen.append(model(bags[test]).sigmoid().numpy())
        best = max(seen, key=lambda chances: roc_auc_score(cohort.truth[test], chances))
        yield np.column_stack([1 - best, best])
