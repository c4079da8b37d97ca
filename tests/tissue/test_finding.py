"""Each kind of slide gets patches on all its tissue, and on nothing else."""

import numpy as np
import pytest
from scipy import ndimage

from pathal.core.encoders.correction import Stroke
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.slide_facts import SlideRequest
from pathal_worker.tissue.pixels import read_patches
from pathal_worker.tissue.squares import footprint, patch_means
from pathal_worker.tissue.survey import survey_slide
from tests.sources.imaging.synthetic_files import write_pyramid
from tests.tissue.drawing import (
    CORE,
    DAB,
    GLASS,
    H_AND_E,
    HAEMATOXYLIN,
    HEIGHT,
    SECTION,
    WIDTH,
    discs,
    inked,
    noise,
    on_glass,
    ring,
    shape,
    stained,
)

LEFT = np.arange(WIDTH) < 500
FOCI = discs([(500, 400), (900, 650), (1150, 420)], 90) & (noise(12) > 0.15)
STROKE = shape("line", [(650, 30), (760, 400), (700, 700), (830, 1000)], 1, 110, joint="curve")
PENS = {
    "black": (50, 48, 52),
    "blue": (40, 90, 200),
    "green": (30, 150, 110),
    "red": (220, 35, 55),
    "orange": (245, 140, 30),
    "violet": (110, 50, 180),
}


class Seen:
    def __init__(self, facts):
        self.facts = facts
        self.codes = {finding.code for finding in facts.findings}
        self.corners = np.array([(y, x) for x, y, _ in facts.patches], dtype=float).reshape(-1, 2)
        self.side = np.array([side for *_, side in facts.patches]).reshape(-1, 1)

    def covers(self, mask):
        return (footprint(mask.shape, self.corners, self.side) & mask).sum() / mask.sum()

    def shares_of(self, mask):
        return patch_means(mask, self.corners, self.side)

    def assert_only(self, tissue, artefact=None):
        assert self.shares_of(tissue).min() > 0
        if artefact is not None:
            assert self.shares_of(artefact).max() < 0.01
            tissue = tissue & ~ndimage.maximum_filter(artefact, 81)
        assert self.covers(tissue) > 0.95


@pytest.fixture
def look(tmp_path):
    def seen(density, glass=GLASS, correction=(), **settings):
        path = write_pyramid(tmp_path / "a.tif", on_glass(density, glass))
        request = SlideRequest(path, correction=correction)
        return Seen(survey_slide(request, EncodingSpec(**settings), "").facts)

    return seen


def fat():
    seeds = np.random.default_rng(0).random((HEIGHT, WIDTH)) < 1 / 600
    rows, columns = ndimage.distance_transform_edt(~seeds, return_indices=True)[1]
    cells = rows * WIDTH + columns
    walls = (cells != np.roll(cells, 1, 0)) | (cells != np.roll(cells, 1, 1))
    return stained(walls & SECTION, H_AND_E, 0.6)


SECTIONS = {
    "faded": lambda: stained(SECTION, H_AND_E, 0.1),
    "pale counterstain": lambda: (
        stained(SECTION & ~LEFT, HAEMATOXYLIN, 0.12) + stained(SECTION & LEFT, DAB)
    ),
    "trichrome": lambda: (
        stained(SECTION & ~LEFT, (1.0, 0.6, 0.15)) + stained(SECTION & LEFT, (0.15, 0.8, 0.2))
    ),
    "silver": lambda: stained(SECTION, (0.4, 0.4, 0.4)),
    "fat": fat,
    "follicles": lambda: stained(SECTION, H_AND_E) + stained(FOCI, HAEMATOXYLIN),
    "blood": lambda: stained(SECTION & ~FOCI, H_AND_E) + stained(FOCI, (0.2, 1.3, 1.1)),
    "melanin": lambda: stained(SECTION, H_AND_E) + stained(FOCI, (0.7, 0.9, 1.1)),
    "spots of DAB": lambda: stained(SECTION, HAEMATOXYLIN, 0.3) + stained(FOCI, DAB),
}


@pytest.mark.parametrize("kind", SECTIONS)
def test_a_section_is_covered_whatever_its_stain_and_none_of_it_is_ink(look, kind):
    seen = look(SECTIONS[kind]())
    seen.assert_only(SECTION)
    assert seen.codes == set()
    assert seen.facts.tissue_mm2 == pytest.approx(SECTION.sum() * 0.004**2, rel=0.08)


@pytest.mark.parametrize("encoder", ["dinov2-small", "uni"])
def test_all_tissue_is_the_default_with_any_encoder(tmp_path, encoder):
    path = write_pyramid(tmp_path / "a.tif", on_glass(stained(SECTION, H_AND_E)))
    request = SlideRequest(path, force=True)  # The scan is too coarse for some.
    Seen(survey_slide(request, EncodingSpec(encoder=encoder), "").facts).assert_only(SECTION)


@pytest.mark.parametrize(("opacity", "mottled"), [(1, False), (0.6, True)], ids=["full", "worn"])
@pytest.mark.parametrize("pen", PENS)
def test_no_patch_lies_on_a_stroke_of_any_colour(look, pen, opacity, mottled):
    seen = look(stained(SECTION, H_AND_E) + inked(STROKE, PENS[pen], opacity, mottled=mottled))
    seen.assert_only(SECTION, STROKE)
    assert "ink" in seen.codes


@pytest.mark.parametrize("pen", ["black", "blue", "red"])
def test_a_dry_pens_speckled_stroke_is_told_by_its_shape(look, pen):
    stroke = shape("line", [(300, 250), (1200, 780)], 1, 90)
    seen = look(stained(SECTION, H_AND_E) + inked(stroke & (noise(8, seed=3) > 0.35), PENS[pen]))
    seen.assert_only(SECTION, stroke)


@pytest.mark.parametrize("pen", ["black", "green", "orange"])
def test_a_core_that_closes_an_open_stroke_is_not_part_of_it(look, pen):
    core = shape("line", [(100, 700), (1430, 700)], 1, 90)
    bracket = shape("arc", (350, 150, 1190, 990), 140, 40, 1, 110)
    seen = look(stained(core, H_AND_E, 1.6) + inked(bracket, PENS[pen]))
    seen.assert_only(core, bracket)


@pytest.mark.parametrize("tissue", [SECTION, SECTION | True], ids=["section", "no glass"])
def test_a_faded_section_is_not_taken_for_the_glass(look, tissue):
    look(stained(tissue, H_AND_E, 0.07), glass=(255, 255, 255)).assert_only(tissue)


def test_tissue_with_no_grain_at_all_is_not_ink(look):
    look(CORE[..., None] * np.float32(H_AND_E)).assert_only(CORE)


def test_tissue_under_ink_counts_against_the_coverage_and_can_be_painted_back(look):
    rings = ring((500, 450), 260, 130) | ring((1080, 560), 260, 130)
    density = stained(SECTION, H_AND_E) + inked(rings, PENS["black"], 0.55)
    seen = look(density)
    assert seen.shares_of(rings).max() < 0.01
    assert seen.codes == {"ink", "low-coverage"}
    facts = seen.facts
    assert facts.tissue_share == pytest.approx(seen.covers(SECTION), abs=0.03)
    assert facts.tissue_share + sum(facts.left_out.values()) == pytest.approx(1)
    assert facts.doubt > facts.left_out["ink"] > rings.sum() / SECTION.sum()

    brush = Stroke(adds=True, points_level0=[(500, 450), (1080, 560)], width_level0=640)
    assert look(density, correction=(brush,)).covers(SECTION) > 0.95


def test_no_patch_lies_where_two_pens_overlap(look):
    beside = np.roll(STROKE, 70, axis=1) & SECTION
    pens = inked(STROKE, PENS["green"], 0.6) + inked(beside, PENS["red"], 0.5)
    look(stained(SECTION, H_AND_E) + pens).assert_only(SECTION, STROKE | beside)


@pytest.mark.parametrize("pen", ["black", "blue"])
def test_a_wide_worn_ring_does_not_pass_for_the_stain_of_a_faded_core(look, pen):
    mark = ring((750, 520), 450, 170)
    worn = inked(mark, PENS[pen], mottled=True) * (0.7 + 0.6 * noise(8))[..., None]
    look(stained(CORE, H_AND_E, 0.15) + worn).assert_only(CORE, mark)


@pytest.mark.parametrize("pen", ["black", "blue"])
def test_no_patch_lies_on_mottled_dots_along_a_faded_core(look, pen):
    dots = discs([(400, 560), (750, 680), (1100, 520)], 85)
    worn = inked(dots, PENS[pen], mottled=True) * (0.7 + 0.6 * noise(8))[..., None]
    look(stained(CORE, H_AND_E, 0.15) + worn).assert_only(CORE, dots)


def test_dots_in_the_stains_own_colour_are_left_out(look):
    dots = discs([(400, 300), (750, 130), (1100, 300), (750, 600)], 90)
    seen = look(stained(SECTION, (0.85, 0.3, 0.4), 0.7) + inked(dots, PENS["green"]))
    seen.assert_only(SECTION, dots)


def test_speckled_dab_and_the_pale_counterstain_between_are_found_on_yellowed_glass(look):
    speckles = CORE & (noise(8, seed=4) > 0.6) & (noise(256) > 0.4)
    density = stained(CORE, HAEMATOXYLIN, 0.06) + stained(speckles, DAB, 0.8)
    look(density, glass=(238, 227, 190)).assert_only(CORE)


def test_a_faint_hairline_is_left_out_of_the_fat_that_it_crosses(look):
    hairline = shape("line", [(700, 0), (730, HEIGHT)], 1, 10)
    look(fat() + inked(hairline, (205, 205, 205))).assert_only(SECTION, hairline)


def test_the_seams_of_a_scanners_stripes_cost_no_tissue(look):
    seams = np.broadcast_to(np.arange(WIDTH) % 250 < 6, (HEIGHT, WIDTH))
    seen = look(stained(SECTION, H_AND_E) + inked(seams, (235, 235, 235)))
    seen.assert_only(SECTION)
    assert seen.codes == set()


def test_a_red_stroke_does_not_take_the_dab_beside_it(look):
    stroke = shape("line", [(170, 150), (200, 900)], 1, 110)
    density = stained(SECTION & ~LEFT, HAEMATOXYLIN, 0.12) + stained(SECTION & LEFT, DAB)
    look(density + inked(stroke, PENS["red"])).assert_only(SECTION, stroke)


def test_a_round_focus_of_crowded_nuclei_is_not_a_dot_of_ink(look):
    focus = discs([(800, 500)], 150)
    seen = look(stained(SECTION, H_AND_E, 0.7) + stained(focus, HAEMATOXYLIN, 0.7))
    assert (seen.codes, seen.covers(focus)) == (set(), 1)


def test_an_edge_is_followed_across_a_core_in_which_it_is_faint(look):
    edge, core = shape("line", [(700, 0), (760, HEIGHT)], 1, 24), np.roll(CORE, -90, axis=0) | CORE
    seen = look(stained(core, H_AND_E) + inked(edge, (185, 185, 185)))
    seen.assert_only(core, edge)


def test_a_blue_ring_round_a_blue_core_is_told_by_its_grain(look):
    pen = ring((750, 520), 450, 100)
    seen = look(stained(CORE, (1.0, 0.6, 0.15)) + inked(pen, PENS["blue"], 0.7))
    seen.assert_only(CORE, pen)


def test_no_patch_lies_on_a_bubbles_rim_and_the_tissue_inside_is_kept(look):
    rim = ring((750, 500), 280, 20)
    seen = look(stained(SECTION, H_AND_E) + inked(rim, (70, 70, 70)))
    seen.assert_only(SECTION, rim)
    assert seen.codes == {"edge"}


@pytest.mark.parametrize(
    ("line", "width", "colour"),
    [([(0, 130), (WIDTH, 130)], 150, (205, 195, 175)), ([(180, 0), (280, HEIGHT)], 24, (60,) * 3)],
    ids=["beige band", "black line"],
)
def test_no_patch_lies_on_a_coverslips_edge(look, line, width, colour):
    edge = shape("line", line, 1, width)
    seen = look(stained(CORE, H_AND_E) + inked(edge, colour), glass=(226, 226, 222))
    seen.assert_only(CORE, edge)
    assert "ink" not in seen.codes


@pytest.mark.parametrize(("dye", "wanted"), [((0.9, 0.55, 0.3), True), ((0.6,) * 3, False)])
def test_a_sparse_smear_is_covered_and_as_much_dust_is_not(look, dye, wanted):
    places = np.random.default_rng(0).uniform(0, (WIDTH, HEIGHT), (250, 2))
    seeds = np.zeros_like(SECTION)
    seeds[*places.astype(int).T[::-1]] = True
    cells = ndimage.maximum_filter(seeds & SECTION, 9)
    seen = look(stained(cells, dye))
    assert seen.covers(cells) > 0.95 if wanted else seen.codes == {"blank"}


@pytest.mark.parametrize("glass", [GLASS, (238, 226, 184)], ids=["clear", "yellowed"])
def test_each_core_of_a_microarray_gets_a_patch_on_its_centre_and_is_covered(look, glass):
    centres = [(x, y) for y in range(170, 900, 225) for x in range(170, 1400, 225)]
    seen = look(stained(discs(centres, 75), H_AND_E), glass)
    seen.assert_only(discs(centres, 75))
    assert len(seen.corners) <= 3 * len(centres)
    apart = np.linalg.norm((seen.corners + seen.side / 2)[:, None, ::-1] - centres, axis=2)
    assert apart.min(axis=0).max() < 6


def test_what_is_too_even_to_call_tissue_still_counts_against_the_coverage(look):
    haze = shape("rectangle", (100, 60, 1400, 400), 1)
    seen = look(stained(CORE, H_AND_E) + inked(haze, (253, 246, 253)))
    seen.assert_only(CORE)
    assert seen.codes == {"low-coverage"}
    assert seen.facts.left_out["unsure"] > 0.5


def test_a_ring_too_tight_for_a_patch_has_halves_within_it_at_the_same_scale(look, tmp_path):
    mark = ring((700, 500), 195, 100)
    seen = look(stained(SECTION, H_AND_E) + inked(mark, PENS["black"]))
    seen.assert_only(SECTION, mark)
    assert seen.covers(discs([(700, 500)], 50)) > 0.8
    whole, half = seen.facts.patches[0], seen.facts.patches[-1]
    assert (whole[2], half[2]) == (128, 64)
    _, mirrored, around = read_patches(tmp_path / "a.tif", [whole, half, (*half[:2], 128)], 128)
    assert np.abs(mirrored[:64, :64] - around[:64, :64].astype(int)).mean() < 1
    assert np.array_equal(mirrored, mirrored[::-1, ::-1])


def test_eosin_beside_a_black_stroke_is_not_the_red_pen_from_elsewhere(look):
    pink, red = (
        discs([(850, 450)], 110) & (noise(24) > 0.3),
        shape("line", [(250, 60), (250, 960)], 1, 110),
    )
    density = stained(SECTION, H_AND_E) + stained(pink, (0, 0.15, 0.12))
    seen = look(density + inked(STROKE, PENS["black"]) + inked(red, PENS["red"]))
    seen.assert_only(SECTION, STROKE | red)
    assert seen.covers(pink & ~ndimage.maximum_filter(STROKE, 81)) > 0.9


def test_a_trichromes_collagen_is_not_more_of_a_green_pen(look):
    collagen = (0.85, 0.3, 0.4)
    density = stained(SECTION & ~LEFT, collagen) + stained(SECTION & LEFT, (0.2, 0.9, 0.5))
    density += stained(FOCI & ~LEFT, collagen, 0.5)
    look(density + inked(STROKE, PENS["green"])).assert_only(SECTION, STROKE)
