"""The slide's own stains, against which any other colour on it is judged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pathal_worker.tissue.appearance import Appearance
from pathal_worker.tissue.masks import Field, closed, narrow

MIN_CHROMA = 0.025
MAX_SAMPLES = 5000
RARE_HUE_VOTE = 0.15
# The least spread that the stains are credited with, in any direction of colour.
MIN_SPREAD = 0.03


@dataclass(frozen=True)
class Stains:
    """Of the bulk of the tissue. A hue is a density in red, green and blue, scaled to length 1."""

    hue: Field
    whitening: Field  # [3, 3]: the inverse of the hues' second moments
    strength: float  # the usual length of a cell's density
    grain: float  # as `Appearance.grain_for` gives it

    def filter_for(self, dye: Field) -> Field:
        """Weights for red, green and blue that pass this dye whole, and the least of the stains.

        This is constrained energy minimisation (Harsanyi, 1993).
        """
        hue = dye / np.linalg.norm(dye)
        return np.asarray(self.whitening @ hue / self.strangeness(hue), dtype=np.float32)

    def likest(self, dyes: list[Field], densities: Field) -> NDArray[np.intp]:
        """For each column of `densities`, the dye that best explains what the stains do not."""
        filters = [self.whitening @ dye / np.sqrt(self.strangeness(dye)) for dye in dyes]
        return np.asarray((np.array(filters, np.float32) @ densities).argmax(axis=0))

    def strangeness(self, hue: Field) -> float:
        """About 1 for the stains' own hue, and hundreds for one that they cannot be mixed to."""
        return float(hue @ self.whitening @ hue)


def own_stains(look: Appearance) -> Stains:
    coloured = np.ptp(look.blurred, axis=0) > MIN_CHROMA
    if not coloured.any():  # A grey scan.
        coloured = look.blurred[1] >= min(0.1, look.blurred[1].max())
    inner = narrow(closed(coloured, 2), 2) & coloured  # A border has a grain of its own.
    stained = np.flatnonzero(inner if inner.sum() > coloured.sum() / 5 else coloured)
    stained = stained[:: -(-len(stained) // MAX_SAMPLES)]
    densities = look.blurred.reshape(3, -1)[:, stained].T + np.float32(1e-4)
    strengths = np.linalg.norm(densities, axis=1)
    grains = look.grain_for(look.grain.ravel()[stained], strengths)
    hues = densities / strengths[:, None]
    # A wide ring round a thin or faded core must not outvote it. So votes go to cells that are
    # grainy, pale, and in the colours of haematoxylin and eosin.
    red, green, blue = hues.T
    votes = np.minimum(grains, np.quantile(grains, 0.8)) ** 1.5 / (strengths + 0.2)
    is_cool = red > green + 0.05
    if votes[is_cool].sum() < votes.sum() / 2:  # Or else it is a trichrome.
        votes *= np.where(is_cool | (blue > 0.8 * green), RARE_HUE_VOTE, 1)

    def median(values: Field) -> Field:
        return np.asarray(np.quantile(values, 0.5, weights=votes, method="inverted_cdf", axis=0))

    apart = np.linalg.norm(hues - median(hues), axis=1)
    is_usual = apart <= 2 * median(apart)
    usual = votes * is_usual
    moments = (hues.T * usual) @ hues / usual.sum()
    whitening = np.linalg.inv(moments + MIN_SPREAD**2 * np.eye(3))
    strength = float(np.median(strengths[is_usual]))
    return Stains(median(hues), whitening, strength, float(median(grains)))
