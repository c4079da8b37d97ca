"""An epoch of the finetune engine on a GPU beside plain float32 timm, and O2U at PANDA's size."""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks._tissue import add_images_option, read_sample
from pathal.core.errors import PathalError
from pathal.core.progress import no_progress
from pathal.core.round_settings import RoundSettings
from pathal_worker.gpu import ON_GPU
from pathal_worker.learning import o2u
from pathal_worker.learning.bags import FeatureBags, PackedBags, PixelBags
from pathal_worker.learning.engines import cosine, new_network
from pathal_worker.learning.network import infer_logits
from pathal_worker.learning.objectives import Softmax
from pathal_worker.learning.training import Trainer

SETTINGS = RoundSettings(engine="finetune")
PATCHES = 36
SHORT_SHARE = 0.2  # Of the bags, which then have from 12 patches up.
EPOCHS = 3  # The last is timed.
TEST_SLIDES = 100
PANDA_SLIDES, PANDA_LABELLED = 10_616, 6_370


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks finetune", description=__doc__)
    add_images_option(parser)
    parser.add_argument("--slides", type=int, default=400, help="In an epoch.")
    options = parser.parse_args(arguments)
    if not ON_GPU:
        raise PathalError("This benchmark needs a CUDA GPU.")
    images, classes = read_sample(options.manifest, 2880, SETTINGS.recipe.patch_size_px)
    bags, labels = _draw_bags(images, classes, options.slides)
    trainer = Trainer(bags, labels, Softmax(int(labels.max()) + 1), SETTINGS)
    training, test = np.arange(options.slides), options.slides + np.arange(TEST_SLIDES)

    own_seconds, own_answers = _train(trainer, training, test)
    minutes = _o2u_minutes(trainer)
    plain_seconds, plain_answers = _train_plainly(trainer, training, test)
    patches = int(bags.lengths[training].sum())
    own, plain = (round(patches / seconds) for seconds in (own_seconds, plain_seconds))
    accuracy = [float(np.mean(each == labels[test])) for each in (own_answers, plain_answers)]
    return {
        "ratio": round(own / plain, 2),
        "card": torch.cuda.get_device_name(),
        "patches_a_second": {"pathal": own, "timm": plain},
        "accuracy": {"pathal": accuracy[0], "timm": accuracy[1]},
        "o2u_minutes": round(minutes, 1),
        "summary": (
            f"{own / plain:.1f}×: {own} patches a second, and timm {plain}. Accuracy "
            f"{accuracy[0]:.2f}, and timm's {accuracy[1]:.2f}. O2U at PANDA's size would take "
            f"{minutes:.1f} minutes on this {torch.cuda.get_device_name()}."
        ),
    }


def _draw_bags(
    images: np.ndarray, classes: np.ndarray, training: int
) -> tuple[PackedBags, np.ndarray]:
    """Each holds images of one class. Test bags come last, and have images of their own."""
    rng, slides = np.random.default_rng(0), training + TEST_SLIDES
    labels = rng.choice(classes, slides)
    lengths = np.where(rng.random(slides) < SHORT_SHARE, rng.integers(12, PATCHES, slides), PATCHES)
    for_tests = np.arange(len(images)) % 4 == 0

    def read(row: int) -> np.ndarray:
        own = np.flatnonzero((classes == labels[row]) & (for_tests == (row >= training)))
        return np.asarray(images[rng.choice(own, lengths[row])])

    return PixelBags(FeatureBags(slides, read), read).packed(None), labels


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - started


def _train(trainer: Trainer, training: np.ndarray, test: np.ndarray) -> tuple[float, np.ndarray]:
    network = new_network(SETTINGS, trainer.objective, None, loading=False)
    schedule = replace(trainer.schedule(training), epochs=EPOCHS)

    def clock() -> Tensor:
        return torch.tensor(time.perf_counter(), dtype=torch.float64)

    *_, started, ended = trainer.fit(network, training, schedule, "Training", no_progress, clock)
    return float(ended - started), infer_logits(network, trainer.bags, test).argmax(1).numpy()


def _o2u_minutes(small: Trainer) -> float:
    """One of its equal epochs is run, on full bags that repeat those of `small`."""
    rows = np.resize(np.flatnonzero(small.bags.lengths == PATCHES), PANDA_SLIDES)
    bags = replace(small.bags, starts=small.bags.starts[rows], lengths=small.bags.lengths[rows])
    trainer = replace(small, bags=bags, target=small.target[rows])
    network = new_network(SETTINGS, trainer.objective, None, loading=False)
    labelled = np.arange(PANDA_LABELLED)
    schedule = replace(trainer.schedule(labelled), epochs=1)

    def observe() -> Tensor:
        return infer_logits(network, bags, np.arange(PANDA_SLIDES))

    epoch = _seconds(lambda: trainer.fit(network, labelled, schedule, "O2U", no_progress, observe))
    return o2u.CYCLES * o2u.CYCLE_EPOCHS * epoch / 60


def _train_plainly(
    trainer: Trainer, training: np.ndarray, test: np.ndarray
) -> tuple[float, np.ndarray]:
    """The same batches, with a mean in place of attention, and with no augmentation."""
    recipe, outputs = SETTINGS.recipe, trainer.objective.outputs
    network = timm.create_model(recipe.network, pretrained=True, num_classes=outputs).cuda()
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    config: Any = network.pretrained_cfg
    mean, std = (255 * torch.tensor(config[key]).view(3, 1, 1).cuda() for key in ("mean", "std"))
    steps = len(training) // trainer.schedule(training).batch_size
    batches = np.array_split(training, steps)
    labels = torch.from_numpy(trainer.target[training]).cuda().tensor_split(steps)

    def logits(rows: np.ndarray) -> Tensor:
        patches, lengths = trainer.bags.take(rows)
        images = patches.cuda(non_blocking=True).permute(0, 3, 1, 2).contiguous()
        by_slide = network((images - mean) / std).split(lengths.tolist())
        return torch.stack([each.mean(dim=0) for each in by_slide])

    def run_epoch() -> None:
        for rows, truth in zip(batches, labels, strict=True):
            optimiser.zero_grad()
            functional.cross_entropy(logits(rows), truth).backward()
            optimiser.step()

    for epoch in range(EPOCHS):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * cosine(epoch / EPOCHS)
        seconds = _seconds(run_epoch)
    network.eval()
    with torch.no_grad():
        return seconds, torch.cat([logits(row) for row in test[:, None]]).argmax(1).cpu().numpy()
