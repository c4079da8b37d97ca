"""The TIFFs that OpenSlide refuses or misreads: OME-TIFF, untiled, 16-bit."""

import logging
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT, TiffFile, TiffPage, TiffPageSeries

from pathal.imaging.colour import full_scale, srgb_transform, to_8_bit, to_rgb
from pathal.imaging.plain import DecodedSlide, check_untiled_size
from pathal.imaging.slide import Slide, UnreadableSlideError, nominal_downsample

MICRONS_PER_TIFF_UNIT = {RESUNIT.INCH: 25_400, RESUNIT.CENTIMETER: 10_000}
MICRONS_PER_NAMED_UNIT = {"nm": 1e-3, "µm": 1, "um": 1, "micron": 1, r"\u00B5m": 1, "mm": 1e3}
# A TIFF can hold small pictures beside the image: a thumbnail, the label, the whole glass slide.
SIDE_PICTURE_SHARE = 0.5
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
            return "RGB" if self.first.compression == COMPRESSION.JPEG else "YCbCr"
        if photometric == PHOTOMETRIC.RGB and channels <= 4:
            return "RGBA"[:channels]
        if photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE) and channels <= 3:
            return ("L", "LA", "RGB")[channels - 1]
        raise UnreadableSlideError(
            f"The image has {channels} channels of kind {PHOTOMETRIC(photometric).name}, which is "
            "neither colour nor grey. Export it as RGB."
        )


class TiledTiffSlide(Slide):
    def __init__(self, path: Path, planes: Sequence[_Plane], mpp: float | None) -> None:
        self._planes = planes
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        width, height = planes[0].size
        super().__init__(
            width=width,
            height=height,
            downsamples=tuple(nominal_downsample((width, height), p.size) for p in planes),
            mpp=mpp,
            scanned=len(planes) > 1,
            tiles_on_grid=True,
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


def needs_tifffile(path: Path) -> bool:
    """Whether OpenSlide, reading this as a generic TIFF, would lose its levels, scale or range."""
    with TiffFile(path) as tiff:
        page = tiff.pages.first
        return bool(tiff.is_ome or tiff.is_imagej or page.subifds or page.bitspersample != 8)


def open_tiff(path: Path) -> Slide:
    with TiffFile(path) as tiff:
        series = _main_series(tiff)
        planes = [_plane(tiff, level) for level in series.levels]
        mpp = _mpp(tiff, tiff.series.index(series), planes[0].first)
        if planes[0].first.is_tiled:
            tiled = [plane for plane in planes if plane.first.is_tiled]
            for plane in tiled:
                plane.first.decode  # noqa: B018  (made on first use, which needs the open file)
            return TiledTiffSlide(path, tiled, mpp)
        plane = planes[0]
        check_untiled_size(*plane.size)
        samples = plane.samples()
        packed = plane.first.bitspersample <= 8
        white = 2**plane.first.bitspersample - 1 if packed else full_scale(samples)
        image = plane.picture(samples, white)
        image.getexif()[ExifTags.Base.Orientation] = plane.first.tags.valueof("Orientation", 1)
        return DecodedSlide(image, icc_profile=plane.first.iccprofile, mpp=mpp)


def _main_series(tiff: TiffFile) -> TiffPageSeries:
    def longest_side(series: TiffPageSeries) -> int:
        return max(series.keyframe.imagewidth, series.keyframe.imagelength)

    if not tiff.series:
        raise UnreadableSlideError(INCOMPLETE)
    main, *others = sorted(tiff.series, key=longest_side, reverse=True)
    if any(longest_side(other) > SIDE_PICTURE_SHARE * longest_side(main) for other in others):
        raise UnreadableSlideError(
            "The file holds several images of similar size. Export each to a file of its own."
        )
    return main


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


def _mpp(tiff: TiffFile, series_index: int, page: TiffPage) -> float | None:
    if tiff.ome_metadata:
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
        pixels = images[series_index].attrib if series_index < len(images) else {}
        microns = MICRONS_PER_NAMED_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"))
        if microns and "PhysicalSizeX" in pixels:
            return float(pixels["PhysicalSizeX"]) * microns
    named_unit = (tiff.imagej_metadata or {}).get("unit", "")
    microns = MICRONS_PER_NAMED_UNIT.get(named_unit) or MICRONS_PER_TIFF_UNIT.get(
        RESUNIT(page.resolutionunit)
    )
    pixels_per_unit = page.resolution[0]
    return microns / pixels_per_unit if microns and pixels_per_unit else None


def _tiles_under(plane: _Plane, box: tuple[int, int, int, int]) -> list[tuple[int, int]]:
    def span(start: int, stop: int, limit: int, tile: int) -> range:
        return range(max(start, 0) // tile, -(-min(stop, limit) // tile))

    columns = span(box[0], box[2], plane.size[0], plane.first.tilewidth)
    rows = span(box[1], box[3], plane.size[1], plane.first.tilelength)
    return [(column, row) for row in rows for column in columns]
