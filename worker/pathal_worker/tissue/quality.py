"""The quality check. A blocking finding keeps a slide out until an admin overrides it."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from pathal.encoders.spec import EncodingSpec
from pathal.imaging.slide import Pixels
from pathal_worker.tissue.facts import Finding
from pathal_worker.tissue.finding import TissueMap, channels
from pathal_worker.tissue.selection import Selection

MIN_TISSUE_MM2 = 0.05
MAX_ENLARGEMENT = 2
MAX_SHRINKING = 4
# Sharp H&E scores 0.55 to 0.75, and under 0.3 once it is blurred by three pixels.
MIN_SHARPNESS = 0.3


def check_scale(mpp: float | None, spec: EncodingSpec) -> Iterator[Finding]:
    if mpp is None:
        yield Finding(
            "unknown-scale",
            "The file gives no plausible microns per pixel, so patches cannot be cut to size. "
            "Supply it on the slide's page, in the manifest's `mpp` column, or with `--mpp`.",
            blocking=True,
        )
    elif mpp > MAX_ENLARGEMENT * spec.patch_mpp:
        yield Finding(
            "unfit-scale",
            f"At {mpp:.3g} µm a pixel the slide is too coarse for patches at {spec.patch_mpp:g}. "
            "Use a finer scan, or correct the scale in the manifest's `mpp` column.",
            blocking=True,
        )


def check_content(
    overview: Pixels, tissue_map: TissueMap, selection: Selection
) -> Iterator[Finding]:
    brightest = channels(overview).max(axis=0)
    lit = brightest > 20
    tissue_mm2 = tissue_map.area_mm2(tissue_map.tissue)
    if not lit.any():
        yield _blank("The slide is black all over; it may be a label mask and not a scan.")
    elif (brightest < 50).mean() > 0.5 and np.median(overview[lit].min(axis=1)) < 50:
        yield Finding(
            "not-brightfield",
            "The background is dark, as in fluorescence, and tissue can only be found on a bright "
            "one. Use a brightfield scan.",
            blocking=True,
        )
    elif (slide_mm2 := tissue_map.area_mm2(np.ones_like(lit))) < MIN_TISSUE_MM2:
        yield _little_tissue(f"The whole scan covers only {slide_mm2:.2g} mm².")
    elif not tissue_mm2 and not tissue_map.ink.any():
        yield _blank("No tissue was found on the slide.")
    elif tissue_map.ink.any() and not len(selection.chosen):
        yield Finding(
            "ink",
            "No tissue is free of pen ink. Clean the slide and scan it again, or turn off the "
            "`drop_ink` setting if the stain is blue or green.",
            blocking=True,
        )
    elif tissue_mm2 < MIN_TISSUE_MM2:
        yield _little_tissue(f"Only {tissue_mm2:.2g} mm² of tissue was found.")
    elif tissue_map.ink.any():
        yield Finding(
            "ink",
            f"The slide has pen ink. Patches left out for it: {len(selection.inked)}.",
            blocking=False,
        )


def check_focus(patches: Pixels) -> Iterator[Finding]:
    """Up to a dozen patches, spread through the bag, speak for the slide."""
    sample = patches[:: -(-len(patches) // 12)]
    if np.median([sharpness(patch) for patch in sample]) < MIN_SHARPNESS:
        yield Finding(
            "blur",
            "Most patches look out of focus. Look at the slide, and scan it again if so.",
            blocking=False,
        )


def sharpness(patch: Pixels) -> float:
    """The share of the edges' energy that a slight blur removes; the stain's strength cancels."""
    green = patch[..., 1].astype(np.float32)
    # The first blur takes out sensor and JPEG noise, which is as sharp as ever out of focus.
    before, after = (
        sum(float(np.square(np.diff(image, axis=axis)).sum()) for axis in (0, 1))
        for image in (ndimage.gaussian_filter(green, sigma) for sigma in (1, 2))
    )
    return 1 - after / before if before else 0.0


def check_plain_image(pixels: Pixels, longest_side_px: int) -> Iterator[Finding]:
    """A plain image may show anything, glass and fat included, so little is held against it."""
    if (pixels == pixels[0, 0]).all():
        yield _blank("The image is a single colour.")
    if longest_side_px > MAX_SHRINKING * len(pixels):
        yield Finding(
            "shrunk",
            f"The image was shrunk from {longest_side_px} pixels to one patch of {len(pixels)}. A "
            "larger patch size, in the encoder's settings, keeps more of its detail.",
            blocking=False,
        )


def _little_tissue(cause: str) -> Finding:
    return Finding("little-tissue", f"{cause} Check the scan and its scale.", blocking=True)


def _blank(cause: str) -> Finding:
    return Finding("blank", f"{cause} Check that this is the right file.", blocking=True)
