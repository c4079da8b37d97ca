"""Turning whatever a file stores into 8-bit sRGB."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from pathal.sources.imaging.slide import Pixels, UnreadableSlideError

# Cameras put 10, 12 or 14 bits in a 16-bit file, which read as 16 bits would look black.
BIT_DEPTHS = (8, 10, 12, 14, 16)


def to_rgb(image: Image.Image, background: str = "white") -> Image.Image:
    """Flatten any mode to RGB. Transparency means glass, which `convert` would make black."""
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        image = Image.fromarray(to_8_bit(samples, full_scale(samples)))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    image = image if image.mode == "RGBA" else image.convert("RGBA")
    flat = Image.new("RGB", image.size, background)
    flat.paste(image, mask=image)
    return flat


def full_scale(samples: NDArray[Any]) -> int:
    """The value that stands for white in an image whose brightest samples are among these."""
    peak = samples.max()
    if not (samples.min() >= 0 and peak < 2 ** BIT_DEPTHS[-1]):
        raise UnreadableSlideError(
            "The pixel values are negative or exceed 16 bits, so white is undefined. "
            "Export the image as 8-bit or 16-bit RGB."
        )
    if samples.dtype.kind in "fb" and peak <= 1:
        return 1
    return next(int(2**bits) - 1 for bits in BIT_DEPTHS if peak < 2**bits)


def to_8_bit(samples: NDArray[Any], white: int) -> NDArray[np.uint8]:
    if samples.dtype == np.uint8 and white == 255:
        return samples
    scaled = np.multiply(samples, 255 / white, dtype=np.float32)
    return np.asarray(scaled.round(out=scaled).clip(0, 255, out=scaled), dtype=np.uint8)


@lru_cache(maxsize=16)
def srgb_transform(icc_profile: bytes | None) -> ImageCms.ImageCmsTransform | None:
    """From an embedded RGB profile to sRGB; None where the pixels need no change."""
    if not icc_profile:
        return None
    try:
        profile = ImageCms.ImageCmsProfile(BytesIO(icc_profile))
        if profile.profile.xcolor_space.strip() != "RGB":
            return None
        intent = ImageCms.Intent(ImageCms.getDefaultIntent(profile))
        transform = ImageCms.buildTransform(
            profile, ImageCms.createProfile("sRGB"), "RGB", "RGB", intent
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise UnreadableSlideError(
            "The embedded colour profile is damaged, so the colours would be wrong. "
            "Export the image again."
        ) from error
    return transform if _changes_colours(transform) else None


def apply_by_table(transform: ImageCms.ImageCmsTransform, pixels: Pixels) -> Pixels:
    """Exactly `transform.apply`, in a quarter of the time once it has met the colours before.

    The result has a fourth channel, which means nothing.
    """
    table, stored = _table_of(transform), pixels.tobytes() + b"\0"
    # Each pixel's three bytes are read as one number, with a byte of the next masked off.
    colours = np.ndarray(len(stored) // 3, "<u4", stored, strides=3) & 0xFFFFFF
    changed = table.take(colours)
    if len(unknown := np.flatnonzero(changed == 0)):
        new = Image.frombytes("RGB", (len(unknown), 1), colours[unknown].tobytes(), "raw", "RGBX")
        found = np.frombuffer(transform.apply(new).tobytes("raw", "RGBX"), "<u4") | 0xFF000000
        table[colours[unknown]] = changed[unknown] = found
    return np.asarray(changed).view(np.uint8).reshape(*pixels.shape[:2], 4)


@lru_cache(maxsize=4)
def _table_of(_: ImageCms.ImageCmsTransform) -> NDArray[np.uint32]:
    """For every colour; 0 until it is met. Threads may share it, as they write the same values."""
    return np.zeros(2**24, "<u4")


def _changes_colours(transform: ImageCms.ImageCmsTransform) -> bool:
    # Many files embed sRGB itself, under many names; skipping it keeps their tiles fast.
    steps = np.linspace(0, 255, 6).astype(np.uint8)
    colours = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(1, -1, 3)
    changed = np.asarray(transform.apply(Image.fromarray(colours)), dtype=int)
    return bool(np.abs(changed - colours).max() > 1)
