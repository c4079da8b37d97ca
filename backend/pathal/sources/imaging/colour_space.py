"""Whether a compressed tile holds YCbCr or RGB, which many writers' tags misstate.

Read as the other, glass turns salmon or magenta, and tissue green.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from imagecodecs import jpeg8_decode
from numpy.typing import NDArray

from pathal.sources.imaging import jpeg
from pathal.sources.imaging.slide import Pixels

NO_CHROMA = 128
NEUTRAL_WITHIN = 8
# Mid-grey has the same samples in both spaces, and so proves nothing.
CLEAR_OF_GREY = 48


def jpeg_holds_ycbcr(stream: bytes, tables: bytes | None, *, tagged_ycbcr: bool) -> bool:
    """The glass is believed before the stream's markers, and they before the file's tag."""
    if jpeg.is_subsampled(stream):
        return True
    declared = jpeg.declares_ycbcr(stream)
    unconverted = partial(jpeg8_decode, tables=tables, colorspace="RGB", outcolorspace="RGB")
    return declared is not False and holds_ycbcr(
        stream, unconverted, claimed=declared or tagged_ycbcr
    )


def holds_ycbcr(stream: bytes, decode: Callable[[bytes], Pixels], *, claimed: bool) -> bool:
    """Glass and padding have no colour in the right space. A tile with neither keeps its claim."""
    try:
        samples = decode(stream).reshape(-1, 3)[::7].astype(np.int16)
    except (RuntimeError, ValueError):  # A damaged tile fails alone, when it is read.
        return claimed
    brightest = samples[samples[:, 0] >= np.quantile(samples[:, 0], 0.75)]
    first, others = brightest[:, :1], brightest[:, 1:]

    def is_neutral(at: NDArray[np.int16] | int) -> bool:
        neutral = (abs(others - at) <= NEUTRAL_WITHIN) & (abs(first - NO_CHROMA) > CLEAR_OF_GREY)
        return bool(neutral.all(axis=1).mean() > 0.95)

    return is_neutral(NO_CHROMA) or (claimed and not is_neutral(first))
