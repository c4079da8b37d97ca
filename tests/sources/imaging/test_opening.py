import os
import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from pathal.core.errors import PathalError
from pathal.sources.imaging import slide as slide_module
from pathal.sources.imaging.opening import open_slide
from tests.sources.imaging.synthetic_files import (
    mean_difference,
    red_blue_swapping_profile,
    save,
    tissue,
    write_dicom_series,
    write_mrxs,
    write_pyramid,
)

PIXELS = tissue(300, 200)
GREY = PIXELS[..., 1]
PLANES = np.moveaxis(PIXELS, -1, 0)
TILED = {"tile": (128, 128)}


def whole(path):
    return np.asarray(open_slide(path).thumbnail(10_000))


@pytest.mark.parametrize("layout", [{}, TILED], ids=["strips", "tiles"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        pytest.param(PIXELS, {"compression": "lzw"}, id="lzw"),
        pytest.param(PIXELS, {"bigtiff": True, "byteorder": ">"}, id="big-endian-bigtiff"),
        pytest.param(PIXELS.astype(np.uint16) * 257, {}, id="16-bit"),
        pytest.param((PIXELS * (4095 / 255)).round().astype(np.uint16), {}, id="12-bit"),
        pytest.param(PIXELS.astype(np.float32) / 255, {"photometric": "rgb"}, id="float"),
        pytest.param(PLANES, {"photometric": "rgb", "planarconfig": "separate"}, id="planar"),
        pytest.param(PIXELS, {"ome": True}, id="ome"),
        pytest.param(
            PLANES,
            {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}},
            id="ome-a-page-for-each-colour",
        ),
        pytest.param(
            np.dstack([255 - PIXELS, np.zeros_like(GREY)]), {"photometric": "separated"}, id="cmyk"
        ),
    ],
)
def test_a_colour_tiff_gives_the_same_pixels_however_it_is_stored(tmp_path, data, options, layout):
    tifffile.imwrite(tmp_path / "a.tif", data, **options, **layout)
    assert mean_difference(whole(tmp_path / "a.tif"), PIXELS) == 0


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("8.png", lambda path: save(path, GREY)),
        ("16.png", lambda path: save(path, GREY.astype(np.uint16) * 257)),
        ("16.tif", lambda path: tifffile.imwrite(path, GREY.astype(np.uint16) * 257, **TILED)),
        ("inverse.tif", lambda path: tifffile.imwrite(path, 255 - GREY, photometric="miniswhite")),
    ],
)
def test_grey_becomes_three_equal_channels(tmp_path, name, write):
    write(tmp_path / name)
    assert mean_difference(whole(tmp_path / name), np.dstack([GREY] * 3)) == 0


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
def test_a_palette_is_looked_up(tmp_path, name):
    image = Image.fromarray(PIXELS).quantize(64)
    image.save(tmp_path / name)
    assert mean_difference(whole(tmp_path / name), image.convert("RGB")) < 1


@pytest.mark.parametrize(
    ("mode", "name"), [("RGBA", "a.png"), ("LA", "a.png"), ("RGBA", "a.tif"), ("LA", "a.tif")]
)
def test_transparency_is_glass_and_not_black(tmp_path, mode, name):
    Image.new(mode, (40, 30)).save(tmp_path / name)
    assert (whole(tmp_path / name) == 255).all()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_an_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save(tmp_path / name, np.rot90(PIXELS), exif=exif, **{"quality": 98} if "jpg" in name else {})
    assert mean_difference(whole(tmp_path / name), PIXELS) < 4


@pytest.mark.parametrize(
    "write",
    [
        lambda path, icc: save(path, PIXELS, format="PNG", icc_profile=icc),
        lambda path, icc: tifffile.imwrite(path, PIXELS, iccprofile=icc),
        lambda path, icc: tifffile.imwrite(path, PIXELS, iccprofile=icc, ome=True, **TILED),
        lambda path, icc: write_pyramid(path, PIXELS, iccprofile=icc, compression="zlib"),
    ],
    ids=["png", "tiff", "ome", "pyramid"],
)
def test_an_icc_profile_is_applied(tmp_path, write):
    write(tmp_path / "a.tif", red_blue_swapping_profile())
    assert mean_difference(whole(tmp_path / "a.tif"), PIXELS[..., ::-1]) < 1


def test_the_content_decides_the_format_whatever_the_name(tmp_path):
    path = save(tmp_path / "Prøve 1 (kopi).JPG", PIXELS, format="PNG")
    assert mean_difference(whole(path), PIXELS) == 0


def test_a_pyramidal_ome_tiff_has_its_levels_and_scale(tmp_path):
    pixels = tissue(1024, 512)
    scale = {"PhysicalSizeX": 250.0, "PhysicalSizeXUnit": "nm"}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(pixels, subifds=1, metadata=scale, **TILED)
        tiff.write(pixels[::4, ::4], subfiletype=1, **TILED)
        tiff.write(pixels[:90, :90], metadata={"Name": "label"})
    slide = open_slide(tmp_path / "a.ome.tif")
    assert (slide.downsamples, slide.mpp, slide.scanned) == ((1, 4), 0.25, True)
    assert mean_difference(slide.thumbnail(256), pixels[::4, ::4]) == 0


@pytest.mark.parametrize("layout", [{}, TILED], ids=["strips", "tiles"])
@pytest.mark.parametrize(("dpi", "mpp"), [(72, None), (300, None), (50_800, 0.5)])
def test_only_a_plausible_scale_is_believed(tmp_path, layout, dpi, mpp):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, resolution=(dpi, dpi), resolutionunit=2, **layout)
    assert open_slide(tmp_path / "a.tif").mpp == pytest.approx(mpp)


def test_a_level_a_little_over_four_times_smaller_serves_for_four(tmp_path):
    slide = open_slide(write_pyramid(tmp_path / "a.tif", tissue(1003, 803)))
    assert [slide.level_for(wanted) for wanted in (0.5, 3.5, 3.97, 4, 100)] == [0, 0, 1, 1, 1]


def test_an_mrxs_is_cropped_to_its_bounds_and_unscanned_parts_take_its_background(tmp_path):
    tile = tissue(64, 64)
    slide = open_slide(write_mrxs(tmp_path / "a.mrxs", {(1, 2): tile, (2, 3): tile}))
    assert (slide.width, slide.height, slide.bounds_offset) == (128, 128, (64, 128))
    pixels = np.asarray(slide.thumbnail(128))
    assert mean_difference(pixels[:64, :64], tile) == 0
    assert (pixels[:64, 64:] == 0xF0).all()


def test_any_file_of_a_dicom_series_opens_all_its_levels(tmp_path):
    write_dicom_series(tmp_path, PIXELS, ["a.dcm", "b.dcm"])
    slide = open_slide(tmp_path / "b.dcm")
    assert (slide.downsamples, slide.mpp) == ((1, 2), 4)
    assert mean_difference(slide.thumbnail(300), PIXELS) == 0


@pytest.fixture(scope="module")
def one_slide_of_each_reader(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers")
    tifffile.imwrite(folder / "a.ome.tif", PIXELS, **TILED)
    write_pyramid(folder / "b.tif", PIXELS, compression="zlib")
    save(folder / "c.png", PIXELS)
    return [open_slide(path) for path in folder.iterdir()]


@given(left=st.integers(-400, 400), top=st.integers(-400, 400), side=st.integers(1, 300))
def test_every_reader_gives_the_same_region_with_glass_outside(
    one_slide_of_each_reader, left, top, side
):
    padded = np.pad(PIXELS, ((400, 500), (400, 400), (0, 0)), constant_values=255)
    expected = padded[top + 400 :, left + 400 :][:side, :side]
    for slide in one_slide_of_each_reader:
        region = slide.read((left, top, left + side, top + side), (side, side))
        assert mean_difference(region, expected) == 0


def test_a_slide_without_a_pyramid_is_read_in_bounded_pieces_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(slide_module, "MAX_READ_PIXELS", 200**2)
    pixels = tissue(1000, 800, grain_px=20)
    slide = open_slide(write_pyramid(tmp_path / "a.tif", pixels, downsamples=(1,)))
    areas, read_level = [], slide.read_level

    def recording(level, box):
        areas.append((box[2] - box[0]) * (box[3] - box[1]))
        return read_level(level, box)

    slide.read_level = recording
    for _ in range(2):
        assert mean_difference(slide.thumbnail(100), Image.fromarray(pixels).reduce(10)) < 3
    assert max(areas) <= 200**2
    assert sum(areas) == 1000 * 800


def test_a_large_untiled_tiff_gets_a_pyramid(tmp_path):
    pixels = np.tile(PIXELS, (5, 16, 1))
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression="zlib")
    slide = open_slide(tmp_path / "a.tif")
    assert slide.downsamples == (1, 2, 4)
    assert mean_difference(slide.thumbnail(600), Image.fromarray(pixels).resize((600, 125))) < 3
    assert mean_difference(slide.read((4500, 800, 4800, 1000), (300, 200)), PIXELS) == 0


def huge_png(path):
    content = bytearray(save(path, PIXELS, format="PNG").read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


def huge_tiff(path):
    tifffile.imwrite(path, shape=(60_000, 60_000), dtype=np.uint8, bigtiff=True)


def truncated(path, file_format):
    save(path, PIXELS, format=file_format)
    os.truncate(path, path.stat().st_size // 2)


def mrxs_without_index(path):
    write_mrxs(path, {(0, 0): PIXELS[:64, :64]})
    (path.with_suffix("") / "Index.dat").unlink()


def two_scenes(path):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        tiff.write(PIXELS)
        tiff.write(PIXELS[:, :280])


def stack(axes, count):
    data = np.stack([GREY] * count)
    return lambda path: tifffile.imwrite(path, data, ome=True, metadata={"axes": axes})


@pytest.mark.parametrize(
    ("suffix", "write", "cause"),
    [
        (".svs", lambda path: None, "missing"),
        (".svs", lambda path: path.touch(), "empty"),
        (".svs", lambda path: path.mkdir(), "folder"),
        (".svs", lambda path: path.write_text("<html>Sign in</html>"), "not in a supported format"),
        (".dcm", lambda path: path.write_text("notes"), "not a DICOM whole-slide image"),
        (".mrxs", lambda path: save(path, PIXELS, format="JPEG"), "folder of the same name"),
        (".vsi", lambda path: tifffile.imwrite(path, PIXELS), "not supported"),
        (".svs", lambda path: truncated(path, "TIFF"), "incomplete"),
        (".mrxs", mrxs_without_index, "damaged"),
        (".jpg", lambda path: truncated(path, "JPEG"), "damaged"),
        (".png", lambda path: truncated(path, "PNG"), "damaged"),
        (".tif", lambda path: truncated(path, "TIFF"), "damaged"),
        (".tif", lambda path: path.write_bytes(b"II*\0\xff\xff\0\0"), "incomplete"),
        (".png", huge_png, "megapixels"),
        (".tif", huge_tiff, "megapixels"),
        (".tif", stack("ZYX", 3), "stack"),
        (".tif", stack("CYX", 5), "stack"),
        (".tif", two_scenes, "several images"),
        (".tif", lambda path: tifffile.imwrite(path, GREY.astype(np.int16) - 200), "negative"),
        (".png", lambda path: save(path, PIXELS, icc_profile=b"no profile"), "colour profile"),
    ],
)
def test_a_bad_file_gets_its_cause_without_its_name(tmp_path, suffix, write, cause):
    path = tmp_path / f"surname{suffix}"
    write(path)
    with pytest.raises(PathalError, match=cause) as raised:
        open_slide(path)
    assert "surname" not in str(raised.value)
