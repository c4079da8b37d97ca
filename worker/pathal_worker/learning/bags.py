"""A cohort as bags of patches: stored features for one engine, pixels for the other.

Bags start lazy. Packing streams them once into a temporary file that is mapped into memory, so
epochs read at memory speed while a cohort larger than memory still trains.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray

from pathal.errors import PathalError
from pathal_worker.learning.progress import Progress, no_progress
from pathal_worker.learning.projection import Projection, fit_projection
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Floats, Integers

SAMPLE_PATCHES = 8192
CHUNK_VALUES = 2**22

Patches = NDArray[Any]


class Bags(Protocol):
    def fitted(self, rows: Integers, progress: Progress = ...) -> "PackedBags":
        """Pack every slide, with a projection that has seen only `rows`."""

    def packed(self, projection: Projection | None, progress: Progress = ...) -> "PackedBags":
        """Pack every slide as a trained model expects it."""

    def frozen(self, rows: Integers, progress: Progress = ...) -> "PackedBags":
        """As `fitted`, but the encoder's features whatever the engine."""

    def outlines(self, rows: Integers, progress: Progress = ...) -> Floats:
        """One vector a slide that owes nothing to labels: its mean projected feature."""


@dataclass(frozen=True, eq=False)
class PackedBags:
    source: Bags
    projection: Projection | None  # None for pixels.
    patches: torch.Tensor
    starts: Integers
    lengths: Integers
    fitted_on: frozenset[int] = frozenset()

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

    def outlines(self, rows: Integers, progress: Progress = no_progress) -> Floats:
        if self.projection is None:
            return self.source.outlines(rows, progress)
        patches = self.patches.numpy()
        spans = zip(self.starts[rows], self.lengths[rows], strict=True)
        return np.stack([patches[at : at + n].mean(axis=0, dtype=np.float32) for at, n in spans])

    def take(self, rows: Integers) -> tuple[torch.Tensor, Integers]:
        """The patches of these slides end to end, and how many each slide has."""
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (lengths.cumsum() - lengths)
        positions = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        return self.patches.index_select(0, torch.from_numpy(positions)), lengths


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
        rows = at_most(rows, SAMPLE_PATCHES, rng)
        share = SAMPLE_PATCHES // len(rows)
        sample = [at_most(bag, share, rng) for bag in self._checked(rows)]
        packed = self.packed(fit_projection(np.concatenate(sample)), progress)
        return replace(packed, fitted_on=frozenset(rows.tolist()))

    def packed(self, projection: Projection | None, progress: Progress = no_progress) -> PackedBags:
        if projection is None:
            raise PathalError("A fine-tuned model needs the slides' images, not stored features.")
        bags = _reported(self._checked(range(self.count)), self.count, "Reading features", progress)
        return PackedBags(self, projection, *_pack(bags, projection.apply, self.scratch))

    def frozen(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        return self.fitted(rows, progress)

    def outlines(self, rows: Integers, progress: Progress = no_progress) -> Floats:
        return self.fitted(np.sort(rows), progress).outlines(rows)

    def _checked(self, rows: Iterable[int]) -> Iterator[Patches]:
        width = None
        for row in rows:
            bag = self.read(row)
            width = width or bag.shape[-1]
            if bag.shape[1:] != (width,) or not bag.size or not np.isfinite(bag).all():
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
        return PackedBags(self, None, *_pack(bags, np.asarray, self.features.scratch))

    def frozen(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        return self.features.fitted(rows, progress)

    def outlines(self, rows: Integers, progress: Progress = no_progress) -> Floats:
        return self.features.outlines(rows, progress)


def _reported(
    bags: Iterable[Patches], count: int, stage: str, progress: Progress
) -> Iterator[Patches]:
    for done, bag in enumerate(bags):
        if done % 16 == 0:
            progress(stage, done / count)
        yield bag


def _pack(
    bags: Iterable[Patches], convert: Callable[[Patches], Patches], scratch: Path | None
) -> tuple[torch.Tensor, Integers, Integers]:
    counts: list[int] = []
    # The file has no name, so no tissue outlives the round, even after a crash.
    with ExitStack() as stack:
        with _explaining_disk_errors(scratch):
            file = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
        for chunk in _chunks(bags):
            counts += map(len, chunk)
            converted = convert(np.concatenate(chunk))
            with _explaining_disk_errors(scratch):
                file.write(converted.data)
                file.flush()
        if not counts:
            raise PathalError("There are no usable slides to work on.")
        patches = np.memmap(file, converted.dtype, shape=(sum(counts), *converted.shape[1:]))
    lengths = np.array(counts)
    return torch.from_numpy(patches), lengths.cumsum() - lengths, lengths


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
