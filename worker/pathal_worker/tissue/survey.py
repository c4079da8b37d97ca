"""One look at a file: its facts, its quality and its patches."""

from dataclasses import dataclass, replace

import numpy as np

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.slide_facts import Finding, Patch, SlideFacts, SlideRequest
from pathal.sources.imaging.opening import explaining_failures
from pathal.sources.imaging.patchwork import open_for_patches
from pathal.sources.imaging.slide import Pixels, Slide
from pathal.sources.imaging.tiles import encode_jpeg
from pathal_worker.tissue import quality
from pathal_worker.tissue.appearance import look_at
from pathal_worker.tissue.duplicates import fingerprint
from pathal_worker.tissue.finding import TissueMap, map_tissue
from pathal_worker.tissue.masks import Mask
from pathal_worker.tissue.painting import paint
from pathal_worker.tissue.picture import draw_selection
from pathal_worker.tissue.pixels import cut_patches, whole_image_patch
from pathal_worker.tissue.selection import select_patches

MAX_PLAIN_SIDE_PX = 2048
THUMBNAIL_PX = 256
OVERVIEW_MPP = 16
OVERVIEW_SIDE_PX = (768, 4096)
MAX_SLIDE_MM = 250
# Only for a slide that an admin lets in with no scale: how many patches span it, at most.
UNSCALED_PATCHES_ACROSS = 48
FOCUS_PATCHES = 8
_NO_PIXELS: Pixels = np.empty((0, 0, 0, 3), dtype=np.uint8)


@dataclass(frozen=True)
class Survey:
    facts: SlideFacts
    pixels: Pixels  # [1, side, side, 3]: a plain image's one patch; empty for a whole slide
    picture: bytes | None  # a JPEG, for whole slides only


def survey_slide(request: SlideRequest, spec: EncodingSpec | None, content_hash: str) -> Survey:
    """Without a spec the slide is only described: no patches are chosen and nothing is checked."""
    with explaining_failures(request.path):
        slide = open_for_patches(request.path)
        mpp = _scale(slide, request)
        facts = SlideFacts(
            content_hash=content_hash,
            fingerprint="",
            width=slide.width,
            height=slide.height,
            mpp=mpp,
            whole_slide=_is_whole_slide(slide, mpp, spec or EncodingSpec()),
            patches=[],
            tissue_share=0.0,
            findings=[],
            bounds_offset=slide.bounds_offset,
        )
        if spec and facts.whole_slide:
            return _survey_whole_slide(slide, facts, spec, request)
        facts = replace(facts, fingerprint=fingerprint(slide.thumbnail(THUMBNAIL_PX)))
        if spec:
            return _survey_plain_image(slide, facts, spec, force=request.force)
        return Survey(facts, _NO_PIXELS, None)


def _plain_input_px(longest_side_px: int, spec: EncodingSpec) -> int:
    """Networks see more in a small image once it is enlarged by half; beyond that, little."""
    return min(spec.patch_size_px, max(96, 32 * round(1.5 * longest_side_px / 32)))


def _scale(slide: Slide, request: SlideRequest) -> float | None:
    mpp = slide.mpp if request.mpp is None else request.mpp
    if mpp is not None and not 0 < (side_mm := mpp * _longest_side(slide) / 1000) <= MAX_SLIDE_MM:
        raise PathalError(
            f"At {mpp:g} µm a pixel the image would be {side_mm:.0f} mm across, which no slide is. "
            "Give the right scale in the manifest's `mpp` column."
        )
    return mpp


def _is_whole_slide(slide: Slide, mpp: float | None, spec: EncodingSpec) -> bool:
    spans_patches = mpp is not None and _longest_side(slide) * mpp >= 2 * spec.patch_size_um
    return slide.scanned or _longest_side(slide) > MAX_PLAIN_SIDE_PX or spans_patches


def _survey_plain_image(
    slide: Slide, facts: SlideFacts, spec: EncodingSpec, *, force: bool
) -> Survey:
    patches = [whole_image_patch(slide)]
    pixels = cut_patches(slide, patches, _plain_input_px(_longest_side(slide), spec))
    findings = list(quality.check_plain_image(pixels[0], _longest_side(slide)))
    facts = replace(facts, findings=findings)
    if _is_blocked(findings) and not force:
        return Survey(facts, _NO_PIXELS, None)
    return Survey(replace(facts, patches=patches, tissue_share=1.0), pixels, None)


def _survey_whole_slide(
    slide: Slide, facts: SlideFacts, spec: EncodingSpec, request: SlideRequest
) -> Survey:
    longest = _longest_side(slide)
    unscaled_side_level0 = max(spec.patch_size_px, longest / UNSCALED_PATCHES_ACROSS)
    mpp = facts.mpp or spec.patch_size_um / unscaled_side_level0
    overview = slide.thumbnail(int(np.clip(longest * mpp / OVERVIEW_MPP, *OVERVIEW_SIDE_PX)))
    overview_mpp = mpp * longest / max(overview.size)

    look = look_at(overview, overview_mpp)
    cell_level0 = look.cell_um / mpp
    added, removed = paint(request.correction, look.grain.shape, cell_level0)
    found = map_tissue(look, drop_ink=spec.drop_ink).corrected(added, removed)
    selection = select_patches(found, look.colour, spec)
    findings = [
        *quality.check_content(look, found, selection),
        *quality.check_scale(facts.mpp, spec),
        *quality.check_pixels(slide),
    ]
    if not _is_blocked(findings):
        findings += quality.check_coverage(found, selection)
    elif not request.force:
        selection = selection.emptied()
    elif not len(selection.chosen):
        selection = select_patches(_everything(found, removed), look.colour, spec)

    boxes = np.column_stack([selection.chosen, selection.sides]) * cell_level0
    # On the pixels of the level that is read: one that has the patches' scale is then only copied.
    pixel = round(slide.downsamples[slide.level_for(spec.patch_mpp / mpp)])
    patches: list[Patch] = [
        (pixel * round(x / pixel), pixel * round(y / pixel), max(1, round(side)))
        for y, x, side in boxes.tolist()
    ]
    if not _is_blocked(findings):
        # The bluer half: fat and scraps have too little detail to judge the focus by.
        sample = patches[: -(-len(patches) // 2) : -(-len(patches) // (2 * FOCUS_PATCHES))]
        findings += quality.check_focus(cut_patches(slide, sample, spec.patch_size_px))
    facts = replace(
        facts,
        fingerprint=fingerprint(overview),
        patches=patches,
        tissue_share=selection.tissue_share,
        findings=findings,
        left_out=selection.left_out,
        tissue_mm2=facts.mpp and found.area_mm2(found.tissue | found.maybe),
        doubt=quality.doubt(findings, selection),
    )
    picture = draw_selection(overview, overview_mpp, found, selection, removed)
    return Survey(facts, _NO_PIXELS, encode_jpeg(picture))


def _everything(found: TissueMap, removed: Mask) -> TissueMap:
    """For an overridden slide with no clean patch: what might be tissue, or else all of it."""
    nothing = np.zeros_like(removed)
    choices = (found.tissue | found.maybe, ~removed, ~nothing)
    return TissueMap(found.cell_um, next(filter(np.any, choices)), nothing, nothing, nothing)


def _is_blocked(findings: list[Finding]) -> bool:
    return any(finding.blocking for finding in findings)


def _longest_side(slide: Slide) -> int:
    return max(slide.width, slide.height)
