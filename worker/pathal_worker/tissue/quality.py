"""The quality check. A blocking finding keeps a slide out until an admin overrides it."""

from collections.abc import Iterator

import numpy as np
from scipy.fft import dctn

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.slide_facts import Finding, Reason
from pathal.sources.imaging.slide import Pixels, Slide
from pathal_worker.tissue.appearance import Appearance
from pathal_worker.tissue.finding import TissueMap
from pathal_worker.tissue.selection import Selection

MIN_TISSUE_MM2 = 0.05
MAX_ENLARGEMENT = 2
MAX_SHRINKING = 4
MAX_PIXEL_ASPECT = 1.1
# Sharp H&E scores 0.55 to 0.75, and under 0.3 once it is blurred by three pixels.
MIN_SHARPNESS = 0.3
MIN_COVERAGE = 0.75
MIN_NOTED_SHARE = 0.005
_REMEDIES: dict[Reason, str] = {
    "ink": "Most of the rest lies under or beside pen ink. Clean the slide and scan it again.",
    "edge": "Most of the rest lies by an edge or a bubble. Remount the slide and scan it again.",
    "unsure": "Most of the rest is too faint or grey to tell. If it is tissue, paint it in.",
    "unsampled": "To see the rest, let the project's encoder settings keep all tissue.",
}


def check_scale(mpp: float | None, spec: EncodingSpec) -> Iterator[Finding]:
    if mpp is None:
        yield Finding(
            "unknown-scale",
            "The file gives no plausible microns per pixel, so patches cannot be cut to size. "
            "Supply it on the slide's page, or in the manifest's `mpp` column.",
            blocking=True,
        )
    elif mpp > MAX_ENLARGEMENT * spec.patch_mpp:
        yield Finding(
            "unfit-scale",
            f"At {mpp:.3g} µm a pixel the slide is too coarse for patches at {spec.patch_mpp:g}. "
            "Use a finer scan, or correct the scale in the manifest's `mpp` column.",
            blocking=True,
        )


def check_pixels(slide: Slide) -> Iterator[Finding]:
    if not slide.has_square_pixels:
        across, down = slide.scale
        yield Finding(
            "non-square-pixels",
            f"The pixels are {across:.3g} µm across and {down:.3g} down, so patches would be "
            "squashed and lengths down the slide wrong. Export it again with square pixels.",
            blocking=not 1 / MAX_PIXEL_ASPECT <= slide.pixel_aspect <= MAX_PIXEL_ASPECT,
        )


def check_content(look: Appearance, found: TissueMap, selection: Selection) -> Iterator[Finding]:
    brightest = look.colour.max(axis=0)
    lit = brightest > 20
    tissue_mm2 = found.area_mm2(found.tissue)
    if not lit.any():
        yield _blank("The slide is black all over; it may be a label mask and not a scan.")
    elif (brightest < 50).mean() > 0.5 and np.median(look.colour.min(axis=0)[lit]) < 50:
        yield Finding(
            "not-brightfield",
            "The background is dark, as in fluorescence, and tissue can only be found on a bright "
            "one. Use a brightfield scan.",
            blocking=True,
        )
    elif (slide_mm2 := found.area_mm2(np.ones_like(lit))) < MIN_TISSUE_MM2:
        yield _little_tissue(f"The whole scan covers only {slide_mm2:.2g} mm².")
    elif found.ink.any() and not len(selection.chosen):
        yield Finding(
            "ink",
            "No tissue is free of pen ink. Clean the slide and scan it again, or paint over what "
            "is not ink.",
            blocking=True,
        )
    elif not len(selection.chosen):
        yield _blank("No tissue was found on the slide.")
    elif tissue_mm2 < MIN_TISSUE_MM2:
        yield _little_tissue(f"Only {tissue_mm2:.2g} mm² of tissue was found.")


def check_coverage(found: TissueMap, selection: Selection) -> Iterator[Finding]:
    left_out = selection.left_out
    if found.ink.any():
        cost = f"Keeping clear of it leaves out {_percent(left_out.get('ink', 0))} of the tissue."
        yield Finding("ink", f"The slide has pen ink. {cost}", blocking=False)
    # Nearly every scan shows an edge somewhere, so only one that costs tissue is worth a note.
    if (share := left_out.get("edge", 0)) >= MIN_NOTED_SHARE:
        cost = f"Keeping clear of it leaves out {_percent(share)} of the tissue."
        yield Finding(
            "edge", f"The slide has a coverslip's edge or a bubble. {cost}", blocking=False
        )
    if selection.tissue_share < MIN_COVERAGE:
        yield Finding(
            "low-coverage",
            f"The patches cover only {_percent(selection.tissue_share)} of what might be tissue. "
            + _REMEDIES[max(left_out, key=left_out.__getitem__)],
            blocking=False,
        )


def doubt(findings: list[Finding], selection: Selection) -> float:
    """From 0 to 1, to put first the slides on which the tissue was hardest to tell."""
    if any(finding.blocking for finding in findings):
        return 1.0
    # Ink on bare glass costs nothing, but its paler ends may have been missed.
    least = 0.05 if any(finding.code == "ink" for finding in findings) else 0.0
    return least + (1 - least) * min(selection.lost_share, 1.0)


def check_focus(patches: Pixels) -> Iterator[Finding]:
    if np.median([sharpness(patch) for patch in patches]) < MIN_SHARPNESS:
        yield Finding(
            "blur",
            "Most patches look out of focus. Look at the slide, and scan it again if so.",
            blocking=False,
        )


def sharpness(patch: Pixels) -> float:
    """The share of the edges' energy that a slight blur removes; the stain's strength cancels."""
    green = patch[..., 1].astype(np.float32)
    # By Parseval's theorem. The cosine transform mirrors the patch, so its border is no edge.
    power = np.square(dctn(green - green.mean(), norm="ortho"))
    frequencies = np.pi * np.arange(len(green)) / len(green)
    slopes = 2 - 2 * np.cos(frequencies)
    # The first blur takes out sensor and JPEG noise, which is as sharp as ever out of focus.
    before, after = (
        float((kept * slopes) @ (power + power.T) @ kept)
        for kept in (np.exp(-np.square(sigma * frequencies)) for sigma in (1, 2))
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


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def _little_tissue(cause: str) -> Finding:
    return Finding("little-tissue", f"{cause} Check the scan and its scale.", blocking=True)


def _blank(cause: str) -> Finding:
    return Finding("blank", f"{cause} Check that this is the right file.", blocking=True)
