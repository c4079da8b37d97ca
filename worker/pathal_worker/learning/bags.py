"""A cohort as bags of patches: stored features for one engine, pixels for the other.

Bags start lazy. Packing streams them once into a temporary file that is mapped into memory, so
epochs read at memory speed while a cohort larger than memory still trains.
"""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pathal.core.errors import PathalError
from pathal.core.progress import Progress, no_progress
from pathal_worker.cores import joined, on_all_cores
from pathal_worker.gpu import ON_GPU
from pathal_worker.learning.projection import Projection, fit_projection
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Floats, Integers

SAMPLE_PATCHES = 8192
SAMPLE_PATCHES_A_SLIDE = 8  # At least, so that a large cohort is not read twice.
CHUNK_VALUES = 2**20

Patches = NDArray[Any]
Arrays = dict[str, NDArray[Any]]
Pooling = tuple[Tensor, Literal["mean", "max"]]


class Bags(Protocol):
    def fitted(self, rows: Integers, progress: Progress = ...) -> "PackedBags":
        """Pack every slide, with a projection that has seen only `rows`."""

    def packed(self, projection: Projection | None, progress: Progress = ...) -> "PackedBags":
        """Pack every slide as a trained model expects it."""

    def frozen(self, rows: Integers, progress: Progress = ...) -> "PackedBags":
        """As `fitted`, but the encoder's features whatever the engine."""


@dataclass(frozen=True, eq=False)
class PackedBags:
    source: Bags
    projection: Projection | None  # None for pixels.
    patches: Tensor
    starts: Integers
    lengths: Integers
    fitted_on: frozenset[int] = frozenset()
    # What has been worked out from these bags with no label, and so holds from round to round.
    derived: MutableMapping[str, Arrays] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lengths)

    def fitted(self, rows: Integers, progress: Progress = no_progress) -> Self:
        if not self.fitted_on.issubset(rows.tolist()):
            raise ValueError("These bags were fitted on held-out slides.")
        return self

    def packed(
        self, projection: Projection | None, progress: Progress = no_progress
    ) -> "PackedBags":
        return self if projection is self.projection else self.source.packed(projection, progress)

    def frozen(self, rows: Integers, progress: Progress = no_progress) -> "PackedBags":
        return self.fitted(rows) if self.projection else self.source.frozen(rows, progress)

    def outlines(self, rows: Integers) -> Floats:
        """Of `frozen` bags: each slide's mean projected feature, which owes nothing to labels."""
        [means] = self.pooled(rows, lambda patches: [(patches, "mean")])
        return means

    def pooled(self, rows: Integers, describe: Callable[[Tensor], list[Pooling]]) -> list[Floats]:
        """A vector a slide for each description that `describe` gives of float32 patches."""

        def pool(batch: Integers) -> list[Tensor]:
            patches, lengths = self.take(batch)
            every, starts = torch.arange(len(patches)), torch.from_numpy(lengths.cumsum() - lengths)
            return [
                functional.embedding_bag(every, values, starts, mode=how)
                for values, how in describe(patches.float())
            ]

        parts = on_all_cores(pool, self.batches(rows, CHUNK_VALUES))
        return [each.numpy() for each in joined(parts)]

    def split(self, values: NDArray[Any]) -> list[Floats]:
        """From a row for each patch of every slide, to an array for each slide."""
        values, ends = values.astype(np.float32), self.lengths.cumsum().tolist()
        return [values[start:end] for start, end in pairwise([0, *ends])]

    def keeping(self, kept: Sequence[Integers]) -> Self:
        """The same slides, with only these of each one's patches. They are held in memory."""
        positions = np.concatenate([at + own for at, own in zip(self.starts, kept, strict=True)])
        lengths = np.array([len(own) for own in kept])
        patches = self.patches[torch.from_numpy(positions)]
        starts = lengths.cumsum() - lengths
        return replace(self, patches=patches, starts=starts, lengths=lengths, derived={})

    def batches(self, rows: Integers, values: int) -> list[Integers]:
        """`rows` in order, in parts whose patches hold about this many numbers."""
        batch_of_row = (self.lengths[rows] * self.patches[0].numel()).cumsum() // values
        return np.split(rows, np.flatnonzero(np.diff(batch_of_row)) + 1)

    def take(self, rows: Integers) -> tuple[Tensor, Integers]:
        """The patches of these slides end to end, and how many each slide has."""
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (lengths.cumsum() - lengths)
        positions = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        # A GPU fetches pinned memory by itself, while the next batch is gathered.
        pinned = self.projection is None and ON_GPU
        shape = len(positions), *self.patches.shape[1:]
        taken = torch.empty(shape, dtype=self.patches.dtype, pin_memory=pinned)
        return torch.index_select(self.patches, 0, torch.from_numpy(positions), out=taken), lengths


@dataclass(frozen=True)
class FeatureBags:
    count: int
    read: Callable[[int], Patches]  # A slide's features, [patches, width].
    scratch: Path | None = None

    @classmethod
    def from_arrays(cls, arrays: Sequence[Patches]) -> Self:
        return cls(len(arrays), arrays.__getitem__)

    def fitted(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        progress("Reading features", 0)
        rng = np.random.default_rng(0)
        rows = rng.permutation(rows)[:SAMPLE_PATCHES]
        share = max(SAMPLE_PATCHES_A_SLIDE, SAMPLE_PATCHES // len(rows))
        bags = enumerate(self._checked(rows))
        drawn = ((slide, patch) for slide, bag in bags for patch in at_most(bag, share, rng))
        owner, sample = map(np.stack, zip(*islice(drawn, SAMPLE_PATCHES), strict=True))
        packed = self.packed(fit_projection(torch.from_numpy(sample), owner), progress)
        return replace(packed, fitted_on=frozenset(rows.tolist()))

    def packed(self, projection: Projection | None, progress: Progress = no_progress) -> PackedBags:
        if projection is None:
            raise PathalError("A fine-tuned model needs the slides' images, not stored features.")
        bags = _reported(self._checked(range(self.count)), self.count, "Reading features", progress)
        return PackedBags(self, projection, *_pack(bags, projection.apply, self.scratch))

    def frozen(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        return self.fitted(rows, progress)

    def _checked(self, rows: Iterable[int]) -> Iterator[Patches]:
        width = None
        for row in rows:
            bag = self.read(row)
            width = width or bag.shape[-1]
            if bag.shape[1:] != (width,) or not bag.size or not _is_finite(bag):
                raise PathalError(
                    f"Slide {row + 1} of {self.count} has features of shape {bag.shape}, where "
                    f"one or more rows of {width} finite numbers are needed. Encode it again."
                )
            yield bag


@dataclass(frozen=True)
class PixelBags:
    features: FeatureBags  # The first batch is picked from these, with no pixel read.
    read: Callable[[int], Patches]  # A slide's patches, uint8 [patches, height, width, 3].

    def fitted(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        return self.packed(None, progress)

    def packed(self, projection: Projection | None, progress: Progress = no_progress) -> PackedBags:
        if projection is not None:
            return self.features.packed(projection, progress)
        count = self.features.count
        bags = _reported(map(self.read, range(count)), count, "Reading patches", progress)
        return PackedBags(self, None, *_pack(bags, lambda pixels: pixels, self.features.scratch))

    def frozen(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        return self.features.fitted(rows, progress)


def _is_finite(bag: Patches) -> bool:
    # Many times as fast as `np.isfinite`, which takes float16 one number at a time.
    return all(map(math.isfinite, torch.from_numpy(bag).aminmax()))


def _reported(
    bags: Iterable[Patches], count: int, stage: str, progress: Progress
) -> Iterator[Patches]:
    for done, bag in enumerate(bags):
        if done % 16 == 0:
            progress(stage, done / count)
        yield bag


def _pack(
    bags: Iterable[Patches], convert: Callable[[Tensor], Tensor], scratch: Path | None
) -> tuple[Tensor, Integers, Integers]:
    counts: list[int] = []

    def join(chunk: list[Patches]) -> tuple[Tensor, list[int]]:
        return convert(torch.from_numpy(np.concatenate(chunk))), [len(bag) for bag in chunk]

    # The file has no name, so no tissue outlives the round, even after a crash.
    with ExitStack() as stack:
        with _explaining_disk_errors(scratch):
            file = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
        for converted, chunk_counts in on_all_cores(join, _chunks(bags)):
            counts += chunk_counts
            with _explaining_disk_errors(scratch):
                file.write(converted.view(torch.uint8).numpy().data)
                file.flush()
        if not counts:
            raise PathalError("There are no usable slides to work on.")
        patches = torch.from_numpy(np.memmap(file)).view(converted.dtype)
    lengths = np.array(counts)
    return patches.view(-1, *converted.shape[1:]), lengths.cumsum() - lengths, lengths


@contextmanager
def _explaining_disk_errors(scratch: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PathalError(
            f"Cannot write a temporary file in {scratch or tempfile.gettempdir()}: "
            f"{error.strerror}. Check the free space and the permissions."
        ) from error


def _chunks(bags: Iterable[Patches]) -> Iterator[list[Patches]]:
    chunk: list[Patches] = []
    size = 0
    for bag in bags:
        chunk.append(bag)
        size += bag.size
        if size >= CHUNK_VALUES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
