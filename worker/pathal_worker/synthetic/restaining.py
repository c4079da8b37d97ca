"""A picture as another laboratory might have stained it."""

import numpy as np
from skimage.color import hed_from_rgb, rgb_from_hed

from pathal.sources.imaging.slide import Pixels


def restained(pixels: Pixels, haematoxylin: float, eosin: float) -> Pixels:
    """With each stain's optical density multiplied, by Ruifrok and Johnston's (2001) colours."""
    mixing = hed_from_rgb @ np.diag([haematoxylin, eosin, 1]) @ rgb_from_hed
    density = -np.log((pixels + np.float32(1)) / 256) @ mixing.astype(np.float32)
    return np.asarray((256 * np.exp(-density) - 1).clip(0, 255).round(), np.uint8)
