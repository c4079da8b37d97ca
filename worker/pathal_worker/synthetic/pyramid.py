"""Write an image as a pyramidal TIFF, as a scanner would."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from pathal.core.files import replacing

TILE_PX = 256
JPEG_QUALITY = 85
MICRONS_PER_CENTIMETRE = 10_000


def write_pyramid(path: Path, image: Image.Image, *, mpp: float, description: str) -> None:
    """Write JPEG tiles at full size and at each halving."""
    with replacing(path) as file, tifffile.TiffWriter(file) as tiff:
        level, downsample = image, 1
        while True:
            pixels_per_centimetre = MICRONS_PER_CENTIMETRE / (mpp * downsample)
            tiff.write(
                np.asarray(level),
                photometric="rgb",
                tile=(TILE_PX, TILE_PX),
                compression="jpeg",
                compressionargs={"level": JPEG_QUALITY},
                resolution=(pixels_per_centimetre, pixels_per_centimetre),
                resolutionunit="centimeter",
                subfiletype=tifffile.FILETYPE.REDUCEDIMAGE if downsample > 1 else 0,
                description=description,
                metadata=None,
                maxworkers=1,
            )
            if max(level.size) <= 2 * TILE_PX:
                break
            level, downsample = level.reduce(2), downsample * 2
