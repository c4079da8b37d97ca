"""Slides of gigapixels, made in seconds: one mosaic of real tissue, encoded once and repeated."""

import argparse
import os
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from benchmarks._tissue import add_data_option
from pathal.core.errors import PathalError
from pathal.sources.imaging.formats import slide_files

MOSAIC_PX = 4096
MPP = 0.5
DOWNSAMPLES = (1, 4, 16, 64)
JPEG_QUALITY = 80
_APERIO_JPEG_2000 = 33005


@dataclass(frozen=True)
class Layout:
    tile_px: int
    jpeg_2000: bool = False
    icc_profile: bytes | None = None


def add_tissue_option(parser: argparse.ArgumentParser) -> None:
    what = "A folder of H&E images of 512 px or more."
    add_data_option(parser, "--tissue", "prostate-patches/images", what)


def mosaic(folder: Path, seed: int = 0) -> Image.Image:
    files = sorted(file for file in folder.glob("*") if file.suffix.lower() in (".jpg", ".png"))
    if not files:
        raise PathalError(f"{folder} has no JPEG or PNG images.")
    rng, image = random.Random(seed), Image.new("RGB", (MOSAIC_PX, MOSAIC_PX))
    for x, y in product(range(0, MOSAIC_PX, 512), repeat=2):
        image.paste(Image.open(rng.choice(files)).crop((0, 0, 512, 512)), (x, y))
    return image


def write_slide(path: Path, tissue: Image.Image, size: tuple[int, int], layout: Layout) -> Path:
    """With levels four times apart, as PANDA's and Aperio's are. Sides are multiples of 64."""
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for step in DOWNSAMPLES:
            width, height = (length // step for length in size)
            tiff.write(
                encoded_tiles(tissue.reduce(step), (width, height), layout),
                shape=(height, width, 3),
                dtype="uint8",
                tile=(layout.tile_px, layout.tile_px),
                compression=_APERIO_JPEG_2000 if layout.jpeg_2000 else "jpeg",
                photometric="rgb" if layout.jpeg_2000 else "ycbcr",
                subfiletype=int(step > 1),
                description=f"Aperio Image Library\n|MPP = {MPP}",
                iccprofile=layout.icc_profile,
                metadata=None,
            )
    return path


def encoded_tiles(image: Image.Image, size: tuple[int, int], layout: Layout) -> Iterator[bytes]:
    """Row by row, for a level of this size in which the image repeats."""
    side, period = layout.tile_px, np.asarray(image)

    @cache
    def encoded(top: int, left: int) -> bytes:
        rows, columns = (np.arange(start, start + side) % len(period) for start in (top, left))
        pixels = period[np.ix_(rows, columns)]
        if layout.jpeg_2000:
            return bytes(imagecodecs.jpeg2k_encode(pixels, level=36, codecformat="j2k"))
        return bytes(imagecodecs.jpeg8_encode(pixels, level=JPEG_QUALITY))

    corners = product(range(0, size[1], side), range(0, size[0], side))
    return (encoded(top % len(period), left % len(period)) for top, left in corners)


def drop_from_page_cache(path: Path) -> None:
    for each in slide_files(path):
        with each.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
