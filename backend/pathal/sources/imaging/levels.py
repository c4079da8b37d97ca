"""How much smaller each level of a pyramid is than the first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pathal.sources.imaging.slide import Size

# Spacings are written with few digits.
SPACING_TOLERANCE = 0.01


@dataclass(frozen=True)
class StoredLevel:
    """What a file's header says of one level, and what its first tile shows."""

    size: Size
    tile: Size
    spacing: float | None  # across, in any unit that the levels share
    tagged_ycbcr: bool = False
    holds_ycbcr: bool = False

    @property
    def mistagged(self) -> bool:
        return self.tagged_ycbcr != self.holds_ycbcr


def nominal_downsample(full_size: Size, level_size: Size) -> float:
    """A level's downsample: a whole number if the level's size differs from that by rounding."""
    ratio = max(full_size) / max(level_size)
    whole = max(1, round(ratio))
    return whole if _rounds_to(full_size, whole, level_size) else ratio


def find_downsamples(levels: Sequence[StoredLevel]) -> tuple[float, ...]:
    """For levels from the largest on. Where they are padded to whole tiles, their sizes mislead."""
    downsamples = [1.0]
    for level in levels[1:]:
        true = _by_spacing(levels[0], level) or _by_halving(levels[0], level, downsamples[-1])
        by_size = nominal_downsample(levels[0].size, level.size)
        downsamples.append(true if true and true > downsamples[-1] else by_size)
    return tuple(downsamples)


def is_reduction(full: StoredLevel, other: StoredLevel) -> bool:
    """Whether an image that its file does not call a level has the size of one."""
    whole = round(max(full.size) / max(other.size))
    return bool(_by_spacing(full, other)) or (
        whole > 1 and _rounds_to(full.size, whole, other.size)
    )


def _by_spacing(full: StoredLevel, level: StoredLevel) -> float | None:
    """None where the spacing cannot be right: some writers give every level the first one's."""
    if not (full.spacing and level.spacing and level.spacing > full.spacing):
        return None
    ratio = level.spacing / full.spacing
    if _rounds_to(full.size, ratio, level.size):
        return nominal_downsample(full.size, level.size)
    if math.isclose(ratio, round(ratio), rel_tol=SPACING_TOLERANCE):
        ratio = round(ratio)
    sides = zip(full.size, level.size, level.tile, strict=True)
    return ratio if all(abs(own - side / ratio) <= tile for side, own, tile in sides) else None


def _by_halving(full: StoredLevel, level: StoredLevel, previous: float) -> float | None:
    """The next power of two at which the image, padded to whole tiles, has this level's size."""
    whole = round(max(full.size) / max(level.size))
    if whole > previous and whole % previous == 0 and _rounds_to(full.size, whole, level.size):
        return whole
    for downsample in (1 << power for power in range(int(math.log2(previous)) + 1, 16)):
        sides = zip(full.size, level.tile, strict=True)
        if tuple(math.ceil(side / downsample / tile) * tile for side, tile in sides) == level.size:
            return downsample
    return None


def _rounds_to(full_size: Size, downsample: float, level_size: Size) -> bool:
    sides = zip(full_size, level_size, strict=True)
    return all(abs(side / downsample - own) <= 1 for side, own in sides)
