"""The TIFFs that OpenSlide refuses or misreads: OME-TIFF, untiled, 16-bit, newer codecs."""

import logging
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from pathal.sources.imaging.colour import full_scale, srgb_transform, to_8_bit, to_rgb
from pathal.sources.imaging.levels import find_downsamples, nominal_downsample
from pathal.sources.imaging.plain import DecodedSlide, check_untiled_size
from pathal.sources.imaging.slide import Scale, Slide, UnreadableSlideError
from pathal.sources.imaging.tiff_tags import (
    further_levels,
    geometry,
    page_holds_ycbcr,
    read_scale,
    tiled_pages,
)

# A TIFF can hold small pictures beside the image: a thumbnail, the label, the whole glass slide.
SIDE_PICTURES = ("Thumbnail", "Label", "Macro")
SIDE_PICTURE_SHARE = 0.5
# Their decoders give RGB, whatever the tiles hold.
CONVERTING_CODECS = (COMPRESSION.JPEG, COMPRESSION.WEBP, COMPRESSION.JPEGXL, COMPRESSION.JPEGXR)
INCOMPLETE = "The file is incomplete or damaged. Copy it again from its source."

# Its warnings quote the file's metadata, which may name the patient.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class _Plane:
    """One resolution of the image: a page, or three if each colour has its own."""

    pages: Sequence[TiffPage]

    @property
    def first(self) -> TiffPage:
        return self.pages[0].keyframe

    @property
    def size(self) -> tuple[int, int]:
        return self.first.imagewidth, self.first.imagelength

    def samples(self) -> NDArray[Any]:
        """[height, width, channels]"""
        # Unsqueezed, the axes are: separate samples, depth, height, width, interleaved samples.
        parts = [part[0] for page in self.pages for part in page.asarray(squeeze=False)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def tile_samples(self, descriptor: int, column: int, row: int) -> NDArray[Any] | None:
        """[tile height, tile width, channels], or None where nothing was scanned."""
        first = self.first
        columns, rows = -(-self.size[0] // first.tilewidth), -(-self.size[1] // first.tilelength)
        parts = []
        for page in self.pages:
            for index in range(row * columns + column, len(page.dataoffsets), columns * rows):
                if not page.databytecounts[index]:
                    return None
                data = os.pread(descriptor, page.databytecounts[index], page.dataoffsets[index])
                part, _, _ = first.decode(data, index, jpegtables=page.jpegtables)
                parts.append(cast(NDArray[Any], part)[0])
        return np.concatenate(parts, axis=-1)

    def picture(self, samples: NDArray[Any], white: int) -> Image.Image:
        first = self.first
        if first.colormap is not None and first.photometric == PHOTOMETRIC.PALETTE:
            palette = to_8_bit(first.colormap, full_scale(first.colormap))
            return Image.fromarray(palette.T[samples[..., 0].astype(np.uint16)])
        pixels = to_8_bit(samples, white)
        if first.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = 255 - pixels
        height, width, channels = pixels.shape
        data = cast(bytes, np.ascontiguousarray(pixels).data)  # a view: the image may be huge
        return to_rgb(Image.frombytes(self._mode(channels), (width, height), data))

    def _mode(self, channels: int) -> str:
        photometric = self.first.photometric
        if photometric == PHOTOMETRIC.SEPARATED and channels == 4:
            return "CMYK"
        if photometric == PHOTOMETRIC.YCBCR:
            return "RGB" if self.first.compression in CONVERTING_CODECS else "YCbCr"
        if photometric == PHOTOMETRIC.RGB and channels <= 4:
            return "RGBA"[:channels]
        if photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE) and channels <= 3:
            return ("L", "LA", "RGB")[channels - 1]
        raise UnreadableSlideError(
            f"The image has {channels} channels of kind {PHOTOMETRIC(photometric).name}, which is "
            "neither colour nor grey. Export it as RGB."
        )


class TiledTiffSlide(Slide):
    def __init__(
        self, path: Path, planes: Sequence[_Plane], scale: Scale, *, retagged: bool
    ) -> None:
        self._planes = planes
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        width, height = planes[0].size
        downsamples = find_downsamples([geometry(plane.first) for plane in planes])
        nominal = tuple(nominal_downsample((width, height), plane.size) for plane in planes)
        super().__init__(
            width=width,
            height=height,
            downsamples=downsamples,
            scale=scale,
            scanned=len(planes) > 1,
            page_sizes=tuple(plane.size for plane in planes),
            repaired=retagged or downsamples != nominal,
            to_srgb=srgb_transform(planes[0].first.iccprofile),
        )
        self._white = 255 if planes[0].first.bitspersample == 8 else self._find_white()

    def _find_white(self) -> int:
        plane = self._planes[-1]
        tiles = (
            plane.tile_samples(self._descriptor, column, row)
            for column, row in _tiles_under(plane, (0, 0, *plane.size))
        )
        return max((full_scale(tile) for tile in tiles if tile is not None), default=255)

    def read_level(self, level: int, box: tuple[int, int, int, int]) -> Image.Image:
        plane = self._planes[level]
        left, top, right, bottom = box
        region = Image.new("RGB", (right - left, bottom - top), "white")
        for column, row in _tiles_under(plane, box):
            samples = plane.tile_samples(self._descriptor, column, row)
            if samples is not None:
                x, y = column * plane.first.tilewidth, row * plane.first.tilelength
                unpadded = samples[: plane.size[1] - y, : plane.size[0] - x]
                region.paste(plane.picture(unpadded, self._white), (x - left, y - top))
        return region


def needs_tifffile(tiff: TiffFile) -> bool:
    """Whether OpenSlide, reading this as a generic TIFF, would lose its levels, scale or range."""
    page = tiff.pages.first
    if tiff.is_ome or tiff.is_imagej or page.subifds or page.bitspersample != 8:
        return True
    return bool(further_levels(page, [each for each in tiled_pages(tiff) if not each.is_reduced]))


def open_tiff(path: Path) -> Slide:
    with TiffFile(path) as tiff:
        series, levels = _main_image(tiff)
        planes = [_plane(tiff, level) for level in levels]
        scale = read_scale(tiff, tiff.series.index(series), planes[0].first)
        tiled = [plane for plane in planes if plane.first.is_tiled]
        if planes[0].first.is_tiled:
            retagged = [_retag_colours(plane.first) for plane in tiled]
            for plane in tiled:
                plane.first.decode  # noqa: B018  (made on first use, which needs the open file)
            return TiledTiffSlide(path, tiled, scale, retagged=any(retagged))
        plane = planes[0]
        check_untiled_size(*plane.size)
        repaired = _retag_colours(plane.first)
        samples = plane.samples()
        packed = plane.first.bitspersample <= 8
        white = 2**plane.first.bitspersample - 1 if packed else full_scale(samples)
        image = plane.picture(samples, white)
        image.getexif()[ExifTags.Base.Orientation] = plane.first.tags.valueof("Orientation", 1)
        profile = plane.first.iccprofile
        return DecodedSlide(image, icc_profile=profile, scale=scale, repaired=repaired)


def _retag_colours(page: TiffPage) -> bool:
    """Have tifffile decode the page by what its tiles hold. True if the tag said otherwise."""
    holds_ycbcr, tagged_ycbcr = page_holds_ycbcr(page), page.photometric == PHOTOMETRIC.YCBCR
    if holds_ycbcr is None:
        return False
    page.photometric = PHOTOMETRIC.YCBCR if holds_ycbcr else PHOTOMETRIC.RGB
    page.is_jfif = False  # Its marker has been weighed, and would overrule the tag.
    page.subsampling = (1, 1)  # The decoders undo it.
    return holds_ycbcr != tagged_ycbcr


def _main_image(tiff: TiffFile) -> tuple[TiffPageSeries, list[TiffPageSeries]]:
    """The largest image, and its levels from the largest on."""

    def longest_side(series: TiffPageSeries) -> int:
        return max(series.keyframe.imagewidth, series.keyframe.imagelength)

    if not tiff.series:
        raise UnreadableSlideError(INCOMPLETE)
    main, *others = sorted(tiff.series, key=longest_side, reverse=True)
    levels = list(main.levels)
    for other in others:
        # tifffile ends a pyramid at a change of step or of padding. OME's are stated in full.
        if not tiff.is_ome and further_levels(main.keyframe, [other.keyframe]):
            levels += other.levels
        elif other.name in SIDE_PICTURES:
            continue
        elif longest_side(other) > SIDE_PICTURE_SHARE * longest_side(main):
            raise UnreadableSlideError(
                "The file holds several images of similar size. Export each to a file of its own."
            )
    return main, sorted(levels, key=longest_side, reverse=True)


def _plane(tiff: TiffFile, level: TiffPageSeries) -> _Plane:
    extra = {axis: size for axis, size in level.sizes.items() if axis not in ("height", "width")}
    extra.pop("sample", None)
    if extra and (extra != {"channel": 3} or level.keyframe.samplesperpixel != 1):
        found = ", ".join(f"{size} along '{axis}'" for axis, size in extra.items())
        raise UnreadableSlideError(
            f"The file is a stack of images ({found}). Export one plane of it as RGB."
        )
    pages = [page for page in level.pages if page is not None and page.parent is tiff]
    if len(pages) != len(level.pages):
        raise UnreadableSlideError(
            "Part of this OME-TIFF is stored in other files. Export it as a single file."
        )
    return _Plane(cast(list[TiffPage], pages))


def _tiles_under(plane: _Plane, box: tuple[int, int, int, int]) -> list[tuple[int, int]]:
    def span(start: int, stop: int, limit: int, tile: int) -> range:
        return range(max(start, 0) // tile, -(-min(stop, limit) // tile))

    columns = span(box[0], box[2], plane.size[0], plane.first.tilewidth)
    rows = span(box[1], box[3], plane.size[1], plane.first.tilelength)
    return [(column, row) for row in rows for column in columns]
