"""The shape of a needle core, and the glass that it lies on. One pixel is one micron."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter1d

MPP = 1.0
GLASS = (244, 243, 245)
# Light enough to stay above the threshold that tells tissue from glass.
MARKING = (232, 231, 234)
MARGIN_PX = 192
# Whole numbers of pixels at every level keep the pyramid's downsamples exact.
SIDE_MULTIPLE_PX = 64
OUTLINE_STEP_PX = 6


@dataclass(frozen=True)
class Core:
    """A band that runs from left to right, given by its upper and lower edge at each x."""

    top: NDArray[np.float64]
    bottom: NDArray[np.float64]

    @classmethod
    def random(cls, length_px: int, width_px: float, rng: np.random.Generator) -> Self:
        def wobble(scale_px: float, size_px: float) -> NDArray[np.float64]:
            # Smoothing a coarse grid and interpolating costs the same at every scale.
            knots = np.arange(0, length_px + scale_px, scale_px / 4)
            noise = gaussian_filter1d(rng.standard_normal(len(knots)), 4)
            return np.asarray(np.interp(np.arange(length_px), knots, noise * 3.8 * size_px))

        along = np.linspace(-1, 1, length_px)
        bend = rng.uniform(60, 130) * np.sin(rng.uniform(1.6, 3.2) * along + rng.uniform(0, 6.3))
        middle = bend + rng.uniform(-110, 110) * along + wobble(300, 14)
        from_end_px = (1 - np.abs(along)) * length_px / 2
        taper = np.sqrt(1 - np.clip(1 - from_end_px / width_px, 0, 1) ** 2)
        upper, lower = (
            taper * (width_px / 2 + wobble(200, 16) + wobble(35, 6) + wobble(7, 2))
            for _ in range(2)
        )
        highest = (middle - upper).min()
        return cls(top=middle - upper - highest, bottom=middle + lower - highest)

    @property
    def size(self) -> tuple[int, int]:
        return len(self.top), int(self.bottom.max()) + 1

    def random_points(self, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Return [count, 2] of x and y, on the tissue."""
        x = rng.integers(len(self.top), size=count)
        return np.column_stack([x, rng.uniform(self.top[x], self.bottom[x])]).astype(np.int64)

    def mount(self, tissue: Image.Image, marking: str) -> Image.Image:
        """Cut the core out of `tissue`, which has the core's size, and lay it on marked glass."""
        width, height = (
            -(-(side + 2 * MARGIN_PX) // SIDE_MULTIPLE_PX) * SIDE_MULTIPLE_PX for side in self.size
        )
        slide = Image.new("RGB", (width, height), GLASS)
        pen, font = ImageDraw.Draw(slide), ImageFont.load_default(MARGIN_PX * 0.7)
        pen.text((MARGIN_PX, MARGIN_PX // 2), marking, MARKING, font, anchor="lm")
        pen.text((width - MARGIN_PX, height - MARGIN_PX // 2), marking, MARKING, font, anchor="rm")
        slide.paste(tissue, (MARGIN_PX, MARGIN_PX), self._mask())
        return slide

    def _mask(self) -> Image.Image:
        x = np.arange(0, len(self.top), OUTLINE_STEP_PX)
        outline = np.vstack([np.c_[x, self.top[x]], np.c_[x, self.bottom[x]][::-1]])
        mask = Image.new("1", self.size)
        ImageDraw.Draw(mask).polygon(outline.ravel().tolist(), fill=1)
        return mask


def paste_centred(tissue: Image.Image, piece: Image.Image, x: int, y: int) -> None:
    tissue.paste(piece, (x - piece.width // 2, y - piece.height // 2), piece)


def restain(image: Image.Image, gammas: Sequence[float]) -> Image.Image:
    """Shift the stain's colour by a gamma for each of red, green and blue."""
    exponents = np.array([*gammas, 1])[: len(image.getbands()), None]
    return image.point((255 * np.linspace(0, 1, 256) ** exponents).round().ravel().tolist())
