"""Files whose tags mislead, or that OpenSlide refuses, show the right pixels in the right place."""

from functools import partial

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pathal.core.errors import PathalError
from pathal.sources.imaging.levels import StoredLevel, find_downsamples
from pathal.sources.imaging.opening import open_slide
from pathal.sources.imaging.patchwork import open_for_patches
from pathal.sources.imaging.tiles import TileServer
from tests.sources.imaging import odd_files
from tests.sources.imaging.odd_files import jpeg, pad, write_czi, write_dicom, write_tiff
from tests.sources.imaging.synthetic_files import (
    decode,
    mean_difference,
    stitch,
    tissue,
    write_pyramid,
)

TISSUE = tissue(648, 520, grain_px=24)
ON_GLASS = TISSUE.copy()
ON_GLASS[:200] = ON_GLASS[:, :100] = 243
APERIO = {"description": "Aperio Image Library\n|MPP = 4"}
PHILIPS = {
    "software": "Philips DP v1.0",
    "description": '<DataObject ObjectType="DPUfsImport"><Attribute Name="PIM_DP_SCANNED_IMAGES">'
    '<Array><DataObject><Attribute Name="PIM_DP_IMAGE_TYPE">WSI</Attribute>'
    '<Attribute Name="PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE"><Array>'
    '<DataObject ObjectType="PixelDataRepresentation">'
    '<Attribute Name="DICOM_PIXEL_SPACING">"0.004" "0.004"</Attribute></DataObject>'
    "</Array></Attribute></DataObject></Array></Attribute></DataObject>",
    "downsamples": (1,),
}


def assert_shows(path, pixels):
    """In the viewer's tiles at three zooms, in the thumbnail, and in a patch at two scales."""
    image, server = Image.fromarray(pixels), TileServer()
    top = server.pyramid(path).max_level
    for halvings in range(3):
        assert mean_difference(stitch(server, path, top - halvings), image.reduce(2**halvings)) < 3
    assert mean_difference(decode(server.thumbnail(path, image.width // 8)), image.reduce(8)) < 3
    box = (128, 160, 448, 480)
    for step in (1, 4):
        patch = open_for_patches(path).read(box, (320 // step,) * 2)
        assert mean_difference(patch, image.reduce(step, box)) < 3


WRITERS = {
    "tiff": lambda folder, *args, **more: write_tiff(folder / "a.tif", *args, **more),
    "svs": lambda folder, *args, **more: write_tiff(folder / "a.svs", *args, **more, **APERIO),
    "philips": lambda folder, *args, **more: write_tiff(folder / "a.tif", *args, **more, **PHILIPS),
    "dicom": write_dicom,
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    ("encode", "pixels"),
    [
        pytest.param(jpeg, TISSUE, id="told-by-a-marker"),
        pytest.param(partial(jpeg, marked=False, subsampling=2), TISSUE, id="by-subsampling"),
        pytest.param(partial(jpeg, marked=False), ON_GLASS, id="by-the-glass"),
    ],
)
def test_ycbcr_tiles_that_are_tagged_rgb_have_their_true_colours(tmp_path, kind, encode, pixels):
    path = WRITERS[kind](tmp_path, pixels, encode, tag="rgb")
    assert_shows(path, pixels)
    assert open_slide(path).repaired


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    ("encode", "tag"),
    [
        (partial(jpeg, holds="rgb"), "rgb"),
        (odd_files.rgb_jpeg_marked_as_ycbcr, "rgb"),
        (jpeg, "ycbcr"),
    ],
    ids=["rgb", "rgb-with-a-wrong-marker", "ycbcr"],
)
def test_a_right_tag_is_left_alone(tmp_path, kind, encode, tag):
    path = WRITERS[kind](tmp_path, ON_GLASS, encode, tag=tag)
    assert_shows(path, ON_GLASS)
    assert not open_slide(path).repaired


def test_rgb_tiles_that_are_tagged_ycbcr_are_read_from_a_tiff_and_refused_in_dicom(tmp_path):
    encode = partial(jpeg, holds="rgb")
    assert_shows(write_tiff(tmp_path / "a.tif", TISSUE, encode, tag="ycbcr"), TISSUE)
    with pytest.raises(PathalError, match="colours would be wrong"):
        open_slide(write_dicom(tmp_path, TISSUE, encode, tag="ycbcr"))


def test_ycbcr_in_jpeg_2000_that_is_tagged_rgb_has_its_true_colours(tmp_path):
    encode = odd_files.ycbcr_jpeg_2000
    tiff = write_tiff(tmp_path / "a.tif", ON_GLASS, encode, tag="rgb", compression=33003)
    for path in (tiff, write_dicom(tmp_path, ON_GLASS, encode, tag="rgb")):
        assert_shows(path, ON_GLASS)


def test_the_stored_tiles_of_a_mistagged_tiff_are_still_sent_without_decoding(tmp_path):
    path = write_tiff(tmp_path / "a.tif", TISSUE, jpeg, tag="rgb")
    assert TileServer().tile(path, 10, 0, 0).endswith(jpeg(TISSUE[:256, :256])[-2000:])


@pytest.mark.parametrize(
    ("write", "downsamples"),
    [
        pytest.param(write_dicom, (1, 2, 4), id="dicom"),
        pytest.param(WRITERS["tiff"], (1, 2, 4, 8), id="tiff"),
        pytest.param(partial(WRITERS["tiff"], mpp=None), (1, 2, 4, 8), id="tiff-with-no-scale"),
    ],
)
def test_levels_padded_to_whole_tiles_keep_the_tissue_in_place(tmp_path, write, downsamples):
    path = write(tmp_path, TISSUE, jpeg, tag="ycbcr", downsamples=downsamples, padded=True)
    assert (open_slide(path).downsamples, open_slide(path).repaired) == (downsamples, True)
    assert_shows(path, pad(TISSUE))


def test_a_padded_level_is_not_sent_for_the_one_whose_size_it_has(tmp_path):
    pixels = np.full((512, 512, 3), 243, np.uint8)
    pixels[300:, 300:] = TISSUE[:212, :212]
    path = write_tiff(tmp_path / "a.tif", pixels, jpeg, tag="ycbcr", padded=True)
    assert open_slide(path).downsamples == (1, 4)
    assert_shows(path, pixels)


def test_dicom_levels_that_padding_gives_one_size_are_read_from_the_finest(tmp_path):
    path = write_dicom(tmp_path, TISSUE, jpeg, tag="ycbcr", downsamples=(1, 4, 16), padded=True)
    assert open_slide(path).downsamples == (1, 4)
    assert_shows(path, pad(TISSUE))


@pytest.mark.parametrize("spacings", [(1, 1), (1, 40), (1, 3.99)])
def test_a_spacing_that_the_levels_size_belies_is_passed_over(tmp_path, spacings):
    pixels = np.tile(TISSUE, (1, 3, 1))
    slide = open_slide(write_dicom(tmp_path, pixels, jpeg, tag="ycbcr", spacings=spacings))
    assert (slide.downsamples, slide.repaired) == ((1, 4), False)


@given(
    size=st.tuples(*[st.integers(20_000, 200_000)] * 2),
    tile=st.sampled_from([240, 256, 512, 1024]),
    factor=st.sampled_from([2, 4]),
    padded=st.booleans(),
)
def test_any_pyramids_downsamples_follow_from_its_spacings(size, tile, factor, padded):
    def level(step):
        sides = (-(-side // step // tile) * tile if padded else side // step for side in size)
        return StoredLevel(tuple(sides), (tile, tile), float(f"{0.000243 * step:.3g}"))

    steps = tuple(factor**power for power in range(4))
    assert find_downsamples([level(step) for step in steps]) == steps


@pytest.mark.parametrize("vendor", [{}, APERIO], ids=["generic", "svs"])
@pytest.mark.parametrize("codec", ["jpeg2000", "webp", "jpegxl", "jpegxr"])
def test_a_tiff_in_a_codec_that_openslide_lacks_is_read(tmp_path, codec, vendor):
    pixels = TISSUE[:512, :512]
    quickly = {"jpegxl": {"effort": 1}, "webp": {"level": 95, "lossless": False, "method": 0}}
    options = {"compression": codec, "compressionargs": quickly.get(codec), **vendor}
    path = write_pyramid(tmp_path / "a.tif", pixels, downsamples=(1, 2), **options)
    assert (open_slide(path).downsamples, open_slide(path).mpp) == ((1, 2), 4)
    assert_shows(path, pixels)


@pytest.mark.parametrize("metadata", [None, {}], ids=["plain", "described-by-tifffile"])
def test_a_pyramid_with_no_flags_has_its_levels_and_not_its_label(tmp_path, metadata):
    options = {"tile": (256, 256), "compression": "jpeg", "metadata": metadata}
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for step in (1, 4, 8):
            tiff.write(odd_files.reduced(TISSUE, step), **options)
        tiff.write(np.zeros((256, 256, 3), np.uint8), **options)
        tiff.write(np.zeros((104, 130, 3), np.uint8), description="label", **options)
    slide = open_slide(tmp_path / "a.tif")
    assert (slide.downsamples, slide.scanned) == ((1, 4, 8), True)
    assert_shows(tmp_path / "a.tif", TISSUE)


@pytest.mark.parametrize(
    ("size", "unit"),
    [
        (0.25, "\N{GREEK SMALL LETTER MU}m"),
        (0.25, "\N{MICRO SIGN}m"),
        (2.5e-5, "cm"),
        (2.5e-7, "m"),
        (2500, "Å"),
    ],
)
def test_an_ome_scale_is_read_in_any_unit(tmp_path, size, unit):
    scale = {"PhysicalSizeX": size, "PhysicalSizeXUnit": unit, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", TISSUE[:64, :64], metadata=scale)
    slide = open_slide(tmp_path / "a.ome.tif")
    assert (slide.mpp, slide.pixel_aspect) == pytest.approx((0.25, 2))


@pytest.mark.parametrize("layout", [{}, {"tile": (64, 64)}], ids=["strips", "tiles"])
def test_the_shape_of_a_tiffs_pixels_is_known(tmp_path, layout):
    scale = {"resolution": (5000, 2500), "resolutionunit": 3}
    tifffile.imwrite(tmp_path / "a.tif", TISSUE[:64, :64], **scale, **layout)
    slide = open_slide(tmp_path / "a.tif")
    assert (slide.mpp, slide.pixel_aspect, slide.has_square_pixels) == (2, 2, False)


@pytest.mark.parametrize("downsamples", [(1, 2, 4), (1, 3)])
def test_a_czi_in_jpeg_xr_is_read_with_glass_where_nothing_was_scanned(tmp_path, downsamples):
    pixels = TISSUE[:504].copy()
    pixels[:256, 256:512] = 255
    path = write_czi(tmp_path / "a.czi", pixels, downsamples=downsamples)
    slide = open_slide(path)
    assert (slide.downsamples, slide.mpp, slide.scanned) == (downsamples, pytest.approx(4), True)
    assert_shows(path, pixels)


def test_a_czi_of_twelve_bits_is_as_bright_as_one_of_eight(tmp_path):
    path = write_czi(tmp_path / "a.czi", TISSUE.astype(np.uint16) * 16, downsamples=(1,))
    assert mean_difference(open_slide(path).thumbnail(1000), TISSUE) < 1


def test_what_cannot_be_read_gets_its_cause_and_a_format_that_works(tmp_path):
    with pytest.raises(PathalError, match=r"2 channels.*OME-TIFF"):
        open_slide(write_czi(tmp_path / "a.czi", TISSUE[:64, :64], channels=2))
    with pytest.raises(PathalError, match=r"DP 200.*TIFF or DICOM"):
        open_slide(odd_files.write_newer_bif(tmp_path / "a.bif", TISSUE))
    content = write_czi(tmp_path / "a.czi", TISSUE).read_bytes()
    (tmp_path / "a.czi").write_bytes(content[: len(content) // 2])
    with pytest.raises(PathalError, match="damaged"):
        open_slide(tmp_path / "a.czi")
