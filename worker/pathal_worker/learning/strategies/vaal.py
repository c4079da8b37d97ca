"""VAAL: slides that a discriminator takes for unlabelled, in a VAE's latent space.

After Sinha et al. 2019. It knows nothing of the task, so it reads the encoder's features.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pathal.core.progress import Progress
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.seeding import torch_seeded
from pathal_worker.learning.strategies.query import Query

LATENT = 32
HIDDEN = 128
STEPS = 300
BATCH = 64
LEARNING_RATE = 2e-3


def rank(query: Query) -> Ranking:
    rows = np.concatenate([query.covered, query.candidates])
    outlines = torch.from_numpy(query.learner.lesson.features.outlines(rows))
    labelled, unlabelled = outlines.split([len(query.covered), len(query.candidates)])
    with torch_seeded(query.rng):
        encoder, discriminator = _play(labelled, unlabelled, query.progress)
    with torch.no_grad():
        looks_labelled = discriminator(encoder(unlabelled)[:, :LATENT])
    return Ranking(-looks_labelled[:, 0].numpy())


def _play(labelled: Tensor, unlabelled: Tensor, progress: Progress) -> tuple[nn.Module, nn.Module]:
    """The VAE tries to pass every slide off as labelled, and the discriminator to tell."""
    width = labelled.shape[1]
    encoder, decoder = _perceptron(width, 2 * LATENT), _perceptron(LATENT, width)
    discriminator = _perceptron(LATENT, 1)
    vae, critic = [*encoder.parameters(), *decoder.parameters()], [*discriminator.parameters()]
    optimiser = torch.optim.Adam(vae + critic, LEARNING_RATE, fused=True)
    is_labelled = torch.tensor([1.0, 0.0]).repeat_interleave(BATCH)
    for step in range(STEPS):
        progress("Training VAAL", step / STEPS)
        batch = torch.cat([s[torch.randint(len(s), [BATCH])] for s in (labelled, unlabelled)])
        mean, log_variance = encoder(batch).chunk(2, dim=1)
        rebuilt = decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=1) / 2
        error = ((rebuilt - batch) ** 2).sum(dim=1) / 2
        verdict = discriminator(mean)[:, 0]
        seen_through = -functional.logsigmoid(verdict)
        optimiser.zero_grad()
        (error + divergence + seen_through).mean().backward(inputs=vae, retain_graph=True)
        functional.binary_cross_entropy_with_logits(verdict, is_labelled).backward(inputs=critic)
        optimiser.step()
    return encoder, discriminator


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs))
