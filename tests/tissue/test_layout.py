import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw
from scipy import ndimage

from pathal_worker.tissue.finding import widen
from pathal_worker.tissue.layout import footprint, lay_patches, mid_line, patch_means

MPP, SIDE = 16, 32


def draw(strokes, width, size=(640, 640)):
    image = Image.new("L", size)
    for points in strokes:
        ImageDraw.Draw(image).line(points, 1, width, joint="curve")
    return np.asarray(image) > 0


def coverage(mask, corners):
    return (footprint(mask.shape, corners, SIDE) & mask).sum() / mask.sum()


def test_the_mid_line_runs_from_end_to_end_and_ignores_a_side_branch():
    mask = draw([[(50, 100), (300, 100), (300, 500)], [(150, 100), (150, 40)]], 21)
    line = mid_line(mask)
    ends = sorted(line[[0, -1]].tolist())
    assert np.abs(np.array(ends) - [[100, 50], [500, 300]]).max() < 15
    assert line[:, 0].min() > 90


def test_a_thin_core_gets_one_row_of_patches_on_its_axis():
    corners = lay_patches(draw([[(200, 40), (200, 600)]], 20), MPP, SIDE, SIDE)
    assert len(corners) in (17, 18)
    assert np.abs(corners[:, 1] + SIDE / 2 - 200).max() < 3


def test_a_wide_core_gets_patches_out_to_its_edges():
    mask = draw([[(40, 300), (600, 300)]], 3 * SIDE)
    corners = lay_patches(mask, MPP, SIDE, SIDE)
    assert coverage(mask, corners) > 0.95
    assert len(corners) <= 3 * 19


def test_following_a_slanting_core_takes_fewer_patches_than_a_grid():
    mask = draw([[(40, 40), (250, 600)]], 26)
    along = lay_patches(mask, MPP, SIDE, SIDE)
    grid = lay_patches(mask, MPP, SIDE, SIDE, follow_cores=False)
    assert len(along) < 0.75 * len(grid)
    assert coverage(mask, along) > 0.9


def test_tissue_that_is_not_a_core_gets_a_grid():
    mask = draw([[(100, 320), (540, 320)]], 400)
    corners = lay_patches(mask, MPP, SIDE, SIDE)
    assert ((corners - corners[0]) % SIDE == 0).all()
    assert coverage(mask, corners) > 0.99


def test_overlap_lays_patches_more_densely():
    mask = draw([[(200, 40), (200, 600)]], 20)
    assert len(lay_patches(mask, MPP, SIDE, SIDE / 2)) in range(34, 37)


point = st.tuples(st.integers(0, 639), st.integers(0, 639))


@given(
    strokes=st.lists(st.lists(point, min_size=2, max_size=4), min_size=1, max_size=3),
    width=st.integers(12, 90),
)
def test_any_cores_even_crossed_or_curled_are_mostly_covered_and_no_patch_is_empty(strokes, width):
    mask = draw(strokes, width)
    corners = lay_patches(mask, MPP, SIDE, SIDE)
    assert coverage(mask, corners) > 0.6
    assert (patch_means(mask, corners, SIDE) > 0).all()


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)), st.integers(0, 12))
def test_widening_a_mask_is_a_maximum_filter(mask, reach):
    assert np.array_equal(widen(mask, 2 * reach + 1), ndimage.maximum_filter(mask, 2 * reach + 1))
