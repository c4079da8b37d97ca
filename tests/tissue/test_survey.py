from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from pathal.core.encoders.correction import Stroke
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.slide_facts import SlideRequest
from pathal.sources.imaging.formats import find_slides
from pathal_worker.tissue.appearance import look_at
from pathal_worker.tissue.finding import map_tissue
from pathal_worker.tissue.pixels import read_patches
from pathal_worker.tissue.selection import select_patches
from pathal_worker.tissue.squares import patch_means
from pathal_worker.tissue.survey import survey_slide
from tests.sources.imaging.synthetic_files import (
    biopsy,
    mean_difference,
    save,
    tissue,
    write_pyramid,
)

# At 4 µm a pixel: a core 6 mm long and 0.4 mm wide, under patches of 128 px.
SIZE, SIDE = (1800, 900), 128
AXIS = [(150, 450), (1650, 450)]
CORE = biopsy(SIZE, [AXIS], 100)


def survey(path, mpp=None, force=False, correction=(), **settings):
    request = SlideRequest(path, mpp, force, correction)
    return survey_slide(request, EncodingSpec(**settings), "hash")


def codes(facts):
    return {finding.code: finding.blocking for finding in facts.findings}


@pytest.fixture
def scan(tmp_path):
    def facts(pixels, file_mpp=4.0, **options):
        path = write_pyramid(tmp_path / "a.tif", np.asarray(pixels), mpp=file_mpp)
        return survey(path, **options).facts

    return facts


def with_pen(pixels, colour, points, width=70):
    """Ink filters the light, so the tissue shows through it."""
    ink = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(ink).line(points, colour, width)
    return (pixels * (np.asarray(ink) / 255)).astype(np.uint8)


def assert_on_the_core(facts):
    assert len(facts.patches) in (11, 12, 13)
    assert all(abs(y + side / 2 - 450) < 20 for _, y, side in facts.patches)
    assert facts.tissue_share > 0.9


def test_patches_follow_the_core_and_their_pixels_can_be_read_again(tmp_path):
    path = write_pyramid(tmp_path / "a.tif", CORE)
    result = survey(path)
    assert_on_the_core(result.facts)
    assert result.facts.findings == []
    x, y, side = result.facts.patches[0]
    expected = Image.fromarray(CORE[y : y + side, x : x + side]).resize((256, 256))
    assert mean_difference(read_patches(path, [(x, y, side)], 256)[0], expected) < 3
    assert Image.open(BytesIO(result.picture)).size == (1200, 600)


@pytest.mark.parametrize("glass", [(215, 215, 215), (236, 228, 208)], ids=["grey", "yellowed"])
@pytest.mark.parametrize("padding", [0, 255])
def test_neither_dull_glass_nor_padding_is_tissue(scan, glass, padding):
    pixels = biopsy(SIZE, [AXIS], 100, glass=glass)
    pixels[:300] = pixels[640:] = padding
    facts = scan(pixels)
    assert_on_the_core(facts)
    assert facts.findings == []


def test_a_grey_scan_has_tissue_too(scan):
    assert_on_the_core(scan(np.dstack([CORE[..., 1]] * 3)))


def test_a_patch_covers_the_same_microns_on_any_scanner(scan):
    fine = Image.fromarray(CORE).resize((3600, 1800))
    assert {side for _, _, side in scan(CORE).patches} == {128}
    assert {side for _, _, side in scan(fine, file_mpp=2.0).patches} == {256}


def test_the_bluest_patches_are_kept_and_the_share_seen_is_recorded(scan):
    pixels = CORE.copy()
    pixels[402:498, 1000:1450] = pixels[402:498, 1000:1450] * (0.5, 0.4, 0.85)
    facts = scan(pixels, max_patches=3)
    assert len(facts.patches) == 3
    assert all(1000 < x + SIDE / 2 < 1450 for x, _, _ in facts.patches)
    assert facts.tissue_share == pytest.approx(3 * SIDE / 1500, abs=0.03)
    assert codes(facts) == {"low-coverage": False}
    assert (facts.left_out, facts.doubt) == (
        {"unsampled": pytest.approx(1 - facts.tissue_share)},
        0,
    )
    everything = scan(pixels)
    assert everything.tissue_share > 0.98
    assert everything.patches[:3] == facts.patches


def test_a_thread_of_tissue_and_a_crumb_are_kept_but_dust_is_not(scan):
    thread, crumb, dust = (
        biopsy(SIZE, [line], width)
        for line, width in (
            ([(150, 150), (1650, 150)], 20),
            ([(400, 500), (440, 500)], 40),
            ([(1200, 800), (1210, 800)], 10),
        )
    )
    rows = [y + SIDE / 2 for _, y, _ in scan(np.minimum.reduce([thread, crumb, dust])).patches]
    assert sum(abs(row - 150) < 20 for row in rows) >= 11
    assert [row for row in rows if row > 200] == [pytest.approx(500, abs=10)]


def test_a_slide_with_nothing_but_ink_is_held_back_unless_ink_is_wanted(scan):
    pixels = with_pen(np.full_like(CORE, 245), (60, 140, 230), AXIS, width=100)
    assert codes(scan(pixels)) == {"ink": True}
    assert_on_the_core(scan(pixels, drop_ink=False))


def test_painted_strokes_add_and_remove_tissue_and_the_later_one_wins(scan):
    right_half = [(900, 0), (1800, 0), (1800, 900), (900, 900)]
    correction = (
        Stroke(adds=False, points_level0=right_half, width_level0=0),
        Stroke(adds=True, points_level0=[(1400, 150)], width_level0=100),
    )
    centres = [
        (x + SIDE / 2, y + SIDE / 2) for x, y, _ in scan(CORE, correction=correction).patches
    ]
    assert sum(x < 900 for x, _ in centres) >= 6
    assert [centre for centre in centres if centre[0] > 900] == [pytest.approx((1400, 150), abs=8)]


def test_a_blurred_slide_is_noted_and_still_used(scan):
    facts = scan(Image.fromarray(CORE).filter(ImageFilter.GaussianBlur(4)))
    assert codes(facts) == {"blur": False}
    assert facts.patches


@pytest.mark.parametrize(
    ("pixels", "file_mpp", "code"),
    [
        (np.full_like(CORE, 235), 4, "blank"),
        (np.zeros_like(CORE), 4, "blank"),
        (biopsy(SIZE, [[(400, 400), (440, 400)]], 40), 4, "little-tissue"),
        (((255 - CORE) * (0, 0, 2)).astype(np.uint8), 4, "not-brightfield"),
        (CORE, None, "unknown-scale"),
        (CORE, 352.8, "unknown-scale"),
        (CORE, 16, "unfit-scale"),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else None,
)
def test_an_unfit_slide_has_no_patches_until_it_is_forced(scan, pixels, file_mpp, code):
    facts = scan(pixels, file_mpp)
    assert (codes(facts), facts.patches) == ({code: True}, [])
    assert facts.problem == facts.findings[0].message
    forced = scan(pixels, file_mpp, force=True)
    assert forced.patches
    assert (codes(forced), forced.problem) == ({code: True}, None)


@pytest.mark.parametrize(("down", "blocking"), [(4.2, False), (8, True)])
def test_pixels_that_are_not_square_are_a_finding(tmp_path, down, blocking):
    scale = {"resolution": (1e4 / 4, 1e4 / down), "resolutionunit": 3}
    path = write_pyramid(tmp_path / "a.tif", CORE, mpp=None, downsamples=(1,), **scale)
    assert codes(survey(path, mpp=4).facts) == {"non-square-pixels": blocking}


def test_the_manifests_scale_wins_over_the_files(scan):
    facts = scan(CORE, file_mpp=16, mpp=4.0)
    assert facts.mpp == 4
    assert_on_the_core(facts)


@pytest.mark.parametrize("mpp", [0, -1, 500, float("nan"), float("inf")])
def test_an_impossible_scale_is_refused(scan, mpp):
    with pytest.raises(PathalError, match="mpp"):
        scan(CORE, mpp=mpp)


def test_absurdly_many_patches_are_refused(scan):
    with pytest.raises(PathalError, match="over 500,000 patches"):
        scan(CORE, patch_mpp=0.1, patch_size_px=64, overlap=0.75)


@pytest.mark.parametrize(
    ("size", "side"), [((50, 50), 96), ((50, 1), 96), ((150, 150), 224), ((750, 500), 256)]
)
def test_a_plain_image_is_one_patch(tmp_path, size, side):
    path = save(tmp_path / "a.png", tissue(*size))
    result = survey(path)
    assert (result.facts.patches, result.facts.findings) == ([(0, 0, size[0])], [])
    assert (result.facts.whole_slide, result.picture) == (False, None)
    assert mean_difference(result.pixels[0], Image.open(path).resize((side, side))) < 3
    assert np.array_equal(read_patches(path, result.facts.patches, side), result.pixels)


def test_a_large_plain_image_is_never_squeezed_in_silence(tmp_path):
    medium = save(tmp_path / "medium.jpg", CORE)
    assert codes(survey(medium).facts) == {"shrunk": False}
    assert_on_the_core(survey(medium, mpp=4).facts)
    large = save(tmp_path / "large.jpg", np.hstack([CORE, CORE]))
    assert codes(survey(large).facts) == {"unknown-scale": True}


def test_a_plain_image_of_one_colour_is_blank(tmp_path):
    facts = survey(save(tmp_path / "a.png", np.full((60, 60), 255, np.uint8))).facts
    assert (codes(facts), facts.patches) == ({"blank": True}, [])


@pytest.mark.parametrize(
    ("name", "mpp", "expected"),
    [
        ("CMU-1-Small-Region.svs", None, {}),
        ("TCGA-CR-7395-01A-01-TS1.svs", None, {"unknown-scale": True}),
        ("TCGA-CR-7395-01A-01-TS1.svs", 2.0, {}),
        ("openslide_small.svs", None, {"little-tissue": True}),
        ("OS-1-detail.ome.tif", None, {"shrunk": False}),
        ("test3-DAPI.ndpi", None, {"not-brightfield": True}),
        ("dicom-camelyon-jpeg/camelyon_jpeg.dcm", None, {"unfit-scale": True}),
        ("PANDA_0005f7aaab2800f6170c399693a96917_mask.tiff", None, {"blank": True}),
    ],
)
def test_each_real_slide_gets_patches_or_its_reason(real_data, name, mpp, expected):
    facts = survey(real_data / "slides" / name, mpp).facts
    assert codes(facts) == expected
    assert bool(facts.patches) != any(expected.values())


def test_real_biopsy_shapes_are_covered_and_dark_stain_is_not_ink(real_data):
    for path in find_slides(real_data / "panda-thumbnails"):
        facts = survey(path, 24.0, patch_mpp=12, patch_size_px=64).facts
        assert "ink" not in codes(facts)
        assert facts.tissue_share > 0.95


@pytest.mark.parametrize("name", ["breast", "colorectal", "prostate-patches", "oct"])
def test_real_plain_images_are_not_blocked(real_data, name):
    paths = find_slides(real_data / name)
    assert all(survey(path).facts.patches for path in paths[:: max(1, len(paths) // 100)])


@given(
    size=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    mpp=st.sampled_from([0.25, 4, 16, 60]),
    blot=st.sampled_from([1, 5, 30]),
    seed=st.integers(0, 1000),
)
def test_any_pixels_at_any_scale_are_accounted_for(size, mpp, blot, seed):
    colours = np.random.default_rng(seed).integers(0, 256, (90 // blot, 90 // blot, 3), np.uint8)
    look = look_at(Image.fromarray(colours).resize(size, Image.Resampling.NEAREST), mpp)
    with np.errstate(all="raise", under="ignore"):
        found = map_tissue(look)
        selection = select_patches(found, look.colour, EncodingSpec())
    whole = selection.tissue_share + sum(selection.left_out.values())
    assert whole == pytest.approx(float((found.tissue | found.maybe).any()))
    assert not patch_means(
        found.ink | found.edges, selection.chosen, selection.sides[:, None]
    ).any()
