import os
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
import tifffile
from imagecodecs import jpeg2k_decode, jpeg8_encode
from openslide import OpenSlide
from PIL import Image

from pathal.core.errors import NotFoundError, PathalError
from pathal.sources.imaging import tiles
from pathal.sources.imaging.colour import apply_by_table, srgb_transform
from pathal.sources.imaging.formats import find_slides
from pathal.sources.imaging.jpeg2000 import halved
from pathal.sources.imaging.opening import open_slide
from pathal.sources.imaging.stripes import find_stripes
from pathal.sources.imaging.tiles import TileServer
from tests.sources.imaging.synthetic_files import (
    add_jpeg_frames,
    decode,
    dicom_level,
    mean_difference,
    red_blue_swapping_profile,
    save,
    stitch,
    tissue,
    write_pyramid,
)
from tests.sources.imaging.synthetic_ndpi import write_ndpi

PIXELS = tissue(1203, 1101, grain_px=12)
APERIO = {
    "description": "Aperio Image Library\n|MPP = 0.5|Patient = surname",
    "compressionargs": {"outcolorspace": "rgb"},
    "subsampling": (1, 1),
    "photometric": "rgb",
}


@pytest.fixture
def server():
    return TileServer()


def first_tile_position(path):
    with tifffile.TiffFile(path) as tiff:
        return tiff.pages.first.dataoffsets[0], tiff.pages.first.databytecounts[0]


@pytest.mark.parametrize("write", [write_pyramid, save], ids=["pyramid", "untiled"])
def test_every_levels_tiles_join_into_the_image_at_that_size(tmp_path, server, write):
    path = write(tmp_path / "a.tif", PIXELS)
    assert server.pyramid(path).max_level == 11
    assert stitch(server, path, 0).shape == (1, 1, 3)
    for level in range(5, 12):
        expected = np.asarray(Image.fromarray(PIXELS).reduce(2 ** (11 - level)))
        # The last row and column lie partly outside the slide.
        assert mean_difference(stitch(server, path, level)[:-1, :-1], expected[:-1, :-1]) < 4


@pytest.mark.parametrize("options", [{}, APERIO], ids=["ycbcr", "aperio-rgb"])
def test_stored_tiles_are_sent_unchanged_and_match_openslide(tmp_path, server, options):
    path = write_pyramid(tmp_path / "a.tif", PIXELS, **options)
    offset, length = first_tile_position(path)
    assert server.tile(path, 11, 0, 0).endswith(path.read_bytes()[offset + 700 : offset + length])
    for level, (column, row), own_level in ((11, (3, 2), 0), (9, (0, 0), 1)):
        expected = OpenSlide(path).read_region((256 * column, 256 * row), own_level, (256, 256))
        tile = decode(server.tile(path, level, column, row))
        assert mean_difference(tile, expected.convert("RGB")) < 0.1


@pytest.mark.parametrize("options", [{}, APERIO], ids=["ycbcr", "aperio-rgb"])
def test_a_tile_between_stored_levels_matches_openslide(tmp_path, server, options):
    path = write_pyramid(tmp_path / "a.tif", PIXELS, **options)
    expected = OpenSlide(path).read_region((512, 0), 0, (512, 512)).convert("RGB").reduce(2)
    assert mean_difference(decode(server.tile(path, 10, 1, 0)), expected) < 3


def test_jpeg_2000_tiles_and_the_edges_of_a_slide_match_openslide(tmp_path, server):
    codec = {"compression": 33005, "description": APERIO["description"], "photometric": "rgb"}
    path = write_pyramid(tmp_path / "a.svs", PIXELS, **codec)
    expected = OpenSlide(path).read_region((0, 0), 0, PIXELS.shape[1::-1]).convert("RGB")
    assert server.pyramid(path).tile_size == 256
    assert mean_difference(stitch(server, path, 11), expected) < 2
    half, edge = stitch(server, path, 10), np.s_[-2:, -200:]
    assert mean_difference(half[edge], np.asarray(expected.reduce(2))[edge]) < 8


def jpeg_2000(**options):
    Image.fromarray(PIXELS[:128, :128]).save(saved := BytesIO(), "JPEG2000", no_jp2=True, **options)
    return saved.getvalue()


@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"irreversible": True, "quality_layers": [10]},
        {"progression": "RPCL", "quality_layers": [40, 10], "precinct_size": (64, 64)},
    ],
    ids=["lossless", "lossy", "layers-and-precincts"],
)
def test_a_halved_jpeg_2000_stream_holds_exactly_the_coarser_resolution(options, times):
    expected = Image.open(BytesIO(stream := jpeg_2000(**options)))
    expected.reduce = times
    expected.load()
    assert np.array_equal(jpeg2k_decode(halved(stream, times)), expected)


def test_a_jpeg_2000_stream_that_cannot_be_halved_is_left_whole():
    streams = [jpeg_2000(quality_layers=[40, 10]), jpeg_2000(progression="CPRL")]
    streams += [jpeg_2000(num_resolutions=1), *(jpeg_2000()[:length] for length in range(100))]
    assert [halved(each, 1) for each in streams] == streams


@pytest.mark.skipif(not hasattr(os, "RWF_NOWAIT"), reason="Only Linux reads without waiting")
def test_a_tile_is_at_hand_only_while_it_is_stored_checked_and_in_memory(
    tmp_path, server, monkeypatch
):
    monkeypatch.setattr(tiles, "time", clock := SimpleNamespace(monotonic=lambda: 0))
    path = write_pyramid(tmp_path / "a.tif", PIXELS)
    profiled = write_pyramid(tmp_path / "b.tif", PIXELS, iccprofile=red_blue_swapping_profile())
    assert server.tile_at_hand(path, 11, 1, 1) is None
    for each, *where in [(profiled, 11, 1, 1), (path, 10, 0, 0), (path, 11, 4, 0)]:
        server.tile(each, *where)
        assert server.tile_at_hand(each, *where) is None
    assert server.tile_at_hand(path, 12, 0, 0) is None

    def preadv(descriptor, buffers, offset, _):  # Not every file system takes the flag.
        return read(descriptor, buffers, offset) if in_memory else 100

    read, in_memory = os.preadv, True
    monkeypatch.setattr(os, "preadv", preadv)
    assert server.tile_at_hand(path, 11, 1, 1) == server.tile(path, 11, 1, 1)
    in_memory = False
    assert server.tile_at_hand(path, 11, 1, 1) is None
    in_memory, clock.monotonic = True, lambda: 1
    assert server.tile_at_hand(path, 11, 1, 1) is None


def test_a_real_aperio_files_tiles_with_shared_tables_match_openslide(real_data, server):
    path = real_data / "slides/CMU-1-Small-Region.svs"
    expected = OpenSlide(path).read_region((0, 0), 0, (2220, 2967)).convert("RGB")
    stitched, stored = stitch(server, path, 12), np.s_[:2880, :2160]
    assert server.pyramid(path).tile_size == 240
    assert mean_difference(stitched[stored], np.asarray(expected)[stored]) == 0
    assert mean_difference(stitched, expected) < 1


def test_every_real_slides_tiles_agree_with_its_thumbnail(real_data, server):
    for path in find_slides(real_data / "slides"):
        pyramid = server.pyramid(path)
        stitched = Image.fromarray(stitch(server, path, min(pyramid.max_level, 11)))
        thumbnail = decode(server.thumbnail(path, 128))
        assert mean_difference(stitched.resize(thumbnail.size, reducing_gap=1), thumbnail) < 5


def test_tiles_and_thumbnails_both_follow_the_icc_profile(tmp_path, server):
    path = write_pyramid(tmp_path / "a.tif", PIXELS, iccprofile=red_blue_swapping_profile())
    assert mean_difference(stitch(server, path, 11), PIXELS[..., ::-1]) < 3
    assert mean_difference(decode(server.thumbnail(path, 2000)), PIXELS[..., ::-1]) < 3


def test_the_table_of_a_profile_gives_exactly_its_colours():
    transform, random = srgb_transform(red_blue_swapping_profile()), np.random.default_rng(0)
    for top in (2, 2, 256, 40, 256):  # Black too, and colours that it has met.
        pixels = random.integers(top, size=(31, 50, 3), dtype=np.uint8)[:, :17]
        expected = transform.apply(Image.fromarray(pixels))
        assert np.array_equal(apply_by_table(transform, pixels)[..., :3], expected)


def write_frames(path, pixels, series="1.2.3", mpp=4.0, **encapsulation):
    """Returns the frames."""
    height, width, _ = pixels.shape
    padded = np.pad(pixels, ((0, -height % 256), (0, -width % 256), (0, 0)))
    corners = product(range(0, height, 256), range(0, width, 256))
    frames = [jpeg8_encode(padded[y : y + 256, x : x + 256], level=90) for y, x in corners]
    file = dicom_level(series, (width, height), mpp)
    add_jpeg_frames(file, frames, 256, **encapsulation)
    file.save_as(path, enforce_file_format=True)
    return frames


@pytest.mark.parametrize("table", [{}, {"has_bot": False}, {"extended": True}], ids=str)
def test_dicom_frames_are_sent_unchanged_and_match_openslide(tmp_path, server, table):
    frames = write_frames(path := tmp_path / "a.dcm", PIXELS, **table)
    assert {len(frame) % 2 for frame in frames} == {0, 1}
    for column, row in product(range(4), range(4)):
        assert server.tile(path, 11, column, row).endswith(frames[5 * row + column][-1000:])
    expected = OpenSlide(path).read_region((0, 0), 0, PIXELS.shape[1::-1]).convert("RGB")
    assert mean_difference(stitch(server, path, 11), expected) < 1
    assert mean_difference(stitch(server, path, 10), expected.reduce(2)) < 4


def test_dicom_frames_in_another_order_are_left_to_openslide(tmp_path, server):
    write_frames(path := tmp_path / "a.dcm", PIXELS[:256, :768])
    file = pydicom.dcmread(path)
    file.DimensionOrganizationType, file.PerFrameFunctionalGroupsSequence = "TILED_SPARSE", []
    for column in (0, 2, 1):
        place, group = pydicom.Dataset(), pydicom.Dataset()
        place.ColumnPositionInTotalImagePixelMatrix = 256 * column + 1
        place.RowPositionInTotalImagePixelMatrix = 1
        group.PlanePositionSlideSequence = [place]
        file.PerFrameFunctionalGroupsSequence.append(group)
    file.save_as(path)
    expected = np.hstack([PIXELS[:256, 256 * column :][:, :256] for column in (0, 2, 1)])
    assert mean_difference(stitch(server, path, 10), expected) < 4


def assert_stripes_match_openslide(path, downsamples):
    slide, theirs = open_slide(path), OpenSlide(path)
    stripes = find_stripes(path, slide)
    for level, downsample in enumerate(downsamples):
        width, height = theirs.level_dimensions[level]
        expected = np.asarray(theirs.read_region((0, 0), level, (width, height)))[..., :3]
        for y, x in product(range(0, height, 512), range(0, width, 512)):
            part = expected[y : y + 512, x : x + 512]
            tile = stripes.assembled(downsample, x // 512, y // 512, part.shape[1::-1])
            assert mean_difference(tile, part) < 0.01


@pytest.mark.parametrize("stripe_px", [128, 768])
def test_an_ndpi_files_stripes_match_openslide(tmp_path, stripe_px):
    image = Image.fromarray(tissue(1536, 1536))
    path = write_ndpi(tmp_path / "a.ndpi", image, 1536, stripe_px)
    assert_stripes_match_openslide(path, (1, 2, 4, 8))


def test_a_real_ndpi_files_stripes_match_openslide(real_data):
    assert_stripes_match_openslide(real_data / "slides/test3-DAPI.ndpi", (1, 2, 4, 8, 16))


@pytest.mark.parametrize("description", [None, APERIO["description"]], ids=["generic", "aperio"])
def test_uncompressed_tiles_of_any_size_are_read(tmp_path, server, description):
    options = {"tile": (240, 240), "photometric": "rgb", "description": description}
    tifffile.imwrite(path := tmp_path / "a.tif", PIXELS[:700, :700], metadata=None, **options)
    assert np.array_equal(open_slide(path).thumbnail(700), PIXELS[:700, :700])
    assert mean_difference(stitch(server, path, 10), PIXELS[:700, :700]) < 2


def test_a_tile_that_was_never_scanned_is_glass(tmp_path, server):
    tile = PIXELS[:256, :256].copy()
    options = {"shape": (256, 768, 3), "dtype": "u1", "tile": (256, 256), "compression": "jpeg"}
    for name in ("a.tif", "a.ome.tif"):
        tifffile.imwrite(tmp_path / name, iter([tile, None, tile]), **options)
        assert (np.asarray(decode(server.tile(tmp_path / name, 10, 1, 0))) == 255).all()


def test_tiles_count_from_the_origin_of_a_sparse_tiff_as_in_qupath(tmp_path, server):
    tile = PIXELS[:256, :256].copy()
    options = {"shape": (256, 768, 3), "dtype": "u1", "tile": (256, 256), "compression": "jpeg"}
    jpeg = save(tmp_path / "tile.jpg", tile, quality=95).read_bytes()
    tifffile.imwrite(tmp_path / "a.tif", iter([b"", jpeg, jpeg]), **options)
    expected = np.hstack([np.full_like(tile, 255), tile, tile])
    assert mean_difference(stitch(server, tmp_path / "a.tif", 10), expected) < 3
    assert open_slide(tmp_path / "a.tif").bounds_offset == (0, 0)


def test_nothing_written_in_the_file_reaches_the_viewer(tmp_path, server):
    exif = Image.Exif()
    exif[0x010E] = "surname"
    photo = save(tmp_path / "a.jpg", PIXELS[:256, :256], comment="surname", exif=exif)
    options = {"shape": (256, 256, 3), "dtype": "u1", "tile": (256, 256), "compression": "jpeg"}
    tifffile.imwrite(tmp_path / "b.tif", iter([photo.read_bytes()]), **options)
    for path in (photo, tmp_path / "b.tif"):
        assert b"surname" in path.read_bytes()
        assert b"surname" not in server.tile(path, 8, 0, 0) + server.thumbnail(path, 300)
    assert server.tile(tmp_path / "b.tif", 8, 0, 0).endswith(photo.read_bytes()[-1000:])


@pytest.mark.parametrize("where", [(12, 0, 0), (-1, 0, 0), (11, 5, 0), (11, 0, -1), (10**9, 0, 0)])
def test_a_tile_out_of_range_is_not_found(tmp_path, server, where):
    with pytest.raises(NotFoundError):
        server.tile(write_pyramid(tmp_path / "a.tif", PIXELS), *where)


@pytest.mark.parametrize("compression", ["jpeg", "zlib"])
def test_a_damaged_tile_fails_alone(tmp_path, server, compression):
    path = write_pyramid(tmp_path / "a.tif", PIXELS, compression=compression)
    offset, length = first_tile_position(path)
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(length))
    for _ in range(2):
        with pytest.raises(PathalError, match="damaged"):
            server.tile(path, 11, 0, 0)
        assert decode(server.tile(path, 11, 2, 2)).format == "JPEG"
        assert decode(server.thumbnail(path, 100)).width == 100


def test_a_replaced_or_removed_file_is_noticed(tmp_path, server):
    path = save(tmp_path / "a.png", PIXELS[:50, :50])
    assert server.pyramid(path).width == 50
    os.utime(save(path, PIXELS[:60, :60]), (0, 0))
    assert server.pyramid(path).width == 60
    path.unlink()
    with pytest.raises(PathalError, match="missing"):
        server.pyramid(path)


def test_tiles_notice_a_change_to_any_level_within_a_second(tmp_path, server, monkeypatch):
    def write_coarse_level(pixels):
        frames = write_frames(tmp_path / "b.dcm", pixels, mpp=8.0)
        os.utime(tmp_path / "b.dcm", (0, next(times)))
        return frames[0][-1000:]

    times, clock = iter(range(9)), SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(tiles, "time", clock)
    write_frames(path := tmp_path / "a.dcm", PIXELS[:512, :512])
    before = write_coarse_level(PIXELS[:256, :256])
    assert server.tile(path, 8, 0, 0).endswith(before)
    (tmp_path / "b.dcm").unlink()
    after = write_coarse_level(PIXELS[256:512, :256])
    assert server.tile(path, 8, 0, 0).endswith(before)
    clock.monotonic = lambda: 1
    assert server.tile(path, 8, 0, 0).endswith(after)
    path.unlink()
    clock.monotonic = lambda: 2
    for _ in range(2):
        with pytest.raises(PathalError, match="missing"):
            server.tile(path, 8, 0, 0)


def test_threads_share_more_slides_than_stay_open_without_leaking_files(tmp_path):
    paths = [write_pyramid(tmp_path / f"{n}.tif", tissue(600, 600, seed=n)) for n in range(12)]
    work = [(path, level, 0, 0) for level, path in product((10, 9, 8), paths)] * 3
    expected = [TileServer().tile(*job) for job in work]
    before = len(list(Path("/dev/fd").iterdir()))
    server = TileServer(max_slides=2)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: server.tile(*job), work)) == expected
    assert len(list(Path("/dev/fd").iterdir())) <= before + 4
