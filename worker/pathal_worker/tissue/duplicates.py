"""An image's fingerprint, by which `imaging.likeness` finds its copies."""

import numpy as np
from PIL import Image
from scipy.fft import dctn

from pathal.sources.imaging.likeness import FREQUENCIES

SAMPLED_PX = 48
# In grey levels. With less fine detail than this, the bits describe the lighting or the JPEG.
MIN_DETAIL = 0.5


def fingerprint(image: Image.Image) -> str:
    """The signs of the lowest spatial frequencies, in hex. Empty for a featureless image."""
    if min(image.size) < FREQUENCIES:
        return ""
    grey = image.convert("L").resize((SAMPLED_PX, SAMPLED_PX), Image.Resampling.BILINEAR)
    spectrum = dctn(np.asarray(grey, dtype=np.float32), norm="ortho")[:FREQUENCIES, :FREQUENCIES]
    if np.median(np.abs(spectrum)) < MIN_DETAIL:
        return ""
    return np.packbits(spectrum > 0).tobytes().hex()
