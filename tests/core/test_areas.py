import numpy as np
import pytest
import shapely

from pathal.core.areas.class_map import ClassMap, as_levels
from pathal.core.areas.closeness import closeness
from pathal.core.areas.measuring import NO_PLACES, NO_SCALE, NOT_CORES, Tissue, measure, measure_all
from pathal.core.labels import LabelScheme

ISUP = LabelScheme.from_text("isup")
SIDE = 256  # At 1 µm a pixel.


def sure_of(classes):
    return as_levels(np.eye(4)[np.asarray(classes, int)])


def grid(columns, rows, step=SIDE):
    return np.array([(x * step, y * step, SIDE) for y in range(rows) for x in range(columns)])


def patches_over(line, width):
    """Those of a grid that lie on a core, and how far along its mid-line each is."""
    boxes = grid(80, 80) - (40 * SIDE, 40 * SIDE, 0)
    centres = shapely.points(boxes[:, :2] + SIDE / 2)
    on_it = shapely.contains(line.buffer(width / 2, cap_style="flat"), centres)
    return boxes[on_it], shapely.line_locate_point(line, centres[on_it])


def test_shares_and_pattern_4_are_of_the_tissue_and_of_the_tumour():
    levels = sure_of([0] * 80 + [1] * 15 + [2] * 5)
    areas = measure(levels, Tissue(grid(10, 10), 1, area_mm2=5, share_under_patches=0.8), ISUP)
    assert [(own.name, own.share, own.mm2) for own in areas.classes] == [
        ("benign", 0.8, 3.2),
        ("pattern 3", 0.15, 0.6),
        ("pattern 4", 0.05, 0.2),
        ("pattern 5", 0, 0),
    ]
    assert areas.percent_pattern_4 == 25
    assert (areas.tumour_length_mm, areas.withheld) == (None, NOT_CORES)


def test_a_place_that_is_surely_tumour_counts_though_no_one_pattern_is_likely():
    levels = as_levels([[0.4, 0.25, 0.35, 0], [0.55, 0.45, 0, 0]])
    areas = measure(levels, Tissue(grid(2, 1), 1), ISUP)
    assert [own.share for own in areas.classes] == [0.5, 0, 0.5, 0]


def test_overlapping_patches_count_their_tissue_once():
    boxes = grid(19, 19, SIDE // 2)
    [_, tumour, *_] = measure(sure_of([1] * len(boxes)), Tissue(boxes, 1), ISUP).classes
    assert tumour.mm2 == pytest.approx(2.56**2, abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_tumour_length_follows_a_bent_core_and_skips_the_gap_between_foci(seed):
    rng = np.random.default_rng(seed)
    heading = rng.uniform(0, 2 * np.pi) + np.linspace(0, rng.uniform(-2, 2), 150)
    path = np.column_stack([np.cos(heading), np.sin(heading)]).cumsum(axis=0) * 100
    boxes, along = patches_over(shapely.LineString(path - path.mean(0)), rng.uniform(500, 1200))
    is_tumour = (along < 4000) | (abs(along - 10_000) < 1500)
    areas = measure(sure_of(is_tumour), Tissue(boxes, 1), ISUP)
    assert areas.tumour_length_mm == pytest.approx(7, abs=0.6)


def test_cores_and_fragments_add_up_and_a_benign_core_has_no_length():
    boxes = np.vstack([grid(20, 2), np.add(grid(30, 1), (0, 5000, 0)), [(0, 9000, SIDE)]])
    is_tumour = boxes[:, 0] < 10 * SIDE
    length = measure(sure_of(is_tumour), Tissue(boxes, 1), ISUP).tumour_length_mm
    assert length == pytest.approx(21 * 0.256, abs=0.1)
    benign = measure(sure_of([0] * len(boxes)), Tissue(boxes, 1), ISUP)
    assert (benign.tumour_length_mm, benign.percent_pattern_4, benign.withheld) == (0, None, None)


def test_a_patch_of_half_the_side_counts_for_a_quarter_of_the_area_and_half_the_length():
    boxes = np.vstack([grid(10, 1), [(10 * SIDE, 0, SIDE // 2)]])
    areas = measure(sure_of([0] * 9 + [1, 1]), Tissue(boxes, 1), ISUP)
    assert areas.classes[1].mm2 == pytest.approx(1.25 * 0.256**2, abs=1e-4)
    assert areas.tumour_length_mm == pytest.approx(1.5 * 0.256, abs=0.01)


def test_a_figure_that_would_mislead_is_withheld_with_the_reason():
    levels, boxes = sure_of([0, 1, 1, 1]), grid(4, 1)
    for tissue, reason in ((Tissue(boxes, None), NO_SCALE), (Tissue(boxes[:0], 1), NO_PLACES)):
        areas = measure(levels, tissue, ISUP)
        assert (areas.classes[1].share, areas.classes[1].mm2) == (0.75, None)
        assert (areas.tumour_length_mm, areas.withheld) == (None, reason)
    sampled = measure(levels, Tissue(boxes, 1, area_mm2=9, share_under_patches=0.3), ISUP)
    assert (sampled.classes, sampled.percent_pattern_4) == ([], None)
    assert "30%" in sampled.withheld


@pytest.mark.parametrize("seed", range(4))
def test_outlines_are_valid_and_enclose_the_areas_that_were_measured(seed):
    rng = np.random.default_rng(seed)
    boxes = grid(12, 9) + np.column_stack([rng.integers(0, 180, (108, 2)), np.zeros(108, int)])
    levels = as_levels(rng.dirichlet([0.3] * 4, len(boxes)))
    cells = ClassMap(boxes, levels)
    for at, own in enumerate(measure(levels, Tissue(boxes, 1), ISUP).classes):
        outline = shapely.MultiPolygon(cells.outline(at, (10**6, 10**6)))
        assert outline.is_valid
        assert outline.area / 1e6 == pytest.approx(own.mm2, abs=1e-3)
        cut = shapely.MultiPolygon(cells.outline(at, (2501, 1777)))
        assert cut.is_valid
        assert cut.symmetric_difference(outline & shapely.box(0, 0, 2501, 1777)).area < 1e-6


def test_closeness_punishes_a_shift_that_a_correlation_would_miss():
    readers = np.arange(5.0)
    shifted = closeness(readers + 2, readers, range(5))
    assert (shifted.mean_difference, shifted.low, shifted.concordance) == (2, 2, 0.5)
    assert closeness(readers, readers, range(5)).concordance == 1
    assert closeness(readers, readers, [0, 1, 2, 3, 3]) is None


def test_slides_are_measured_alike_alone_and_together():
    rng, slides = np.random.default_rng(0), []
    for number in range(30):
        boxes = grid(int(rng.integers(1, 20)), int(rng.integers(1, 4)))
        boxes = boxes[rng.random(len(boxes)) < 0.9] if len(boxes) > 9 else boxes
        levels = sure_of(rng.integers(4, size=len(boxes)))
        placed = boxes * (1 + number % 3) if number % 7 else boxes[:0]
        slides.append((levels, Tissue(placed, [0.5, 1, None][number % 5 % 3])))
    assert measure_all(slides, ISUP) == [measure(*each, ISUP) for each in slides]
