import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw
from scipy import ndimage

from pathal_worker.tissue.cores import mid_line
from pathal_worker.tissue.layout import lay_patches
from pathal_worker.tissue.masks import closed, depths, narrow, opened, widen
from pathal_worker.tissue.squares import footprint, patch_means

MPP, SIDE = 16, 32


def draw(strokes, width, size=(640, 640)):
    image = Image.new("L", size)
    for points in strokes:
        ImageDraw.Draw(image).line(points, 1, width, joint="curve")
    return np.asarray(image) > 0


def lay(mask, barred=None, step=SIDE):
    return lay_patches(mask, np.zeros_like(mask) if barred is None else barred, MPP, SIDE, step)


def coverage(mask, corners):
    return (footprint(mask.shape, corners, SIDE) & mask).sum() / mask.sum()


def test_the_mid_line_runs_from_end_to_end_and_ignores_a_side_branch():
    mask = draw([[(50, 100), (300, 100), (300, 500)], [(150, 100), (150, 40)]], 21)
    line = mid_line(mask)
    ends = sorted(line[[0, -1]].tolist())
    assert np.abs(np.array(ends) - [[100, 50], [500, 300]]).max() < 15
    assert line[:, 0].min() > 90


def test_a_thin_core_gets_one_row_of_patches_on_its_axis():
    corners = lay(draw([[(200, 40), (200, 600)]], 20))
    assert len(corners) in (17, 18)
    assert np.abs(corners[:, 1] + SIDE / 2 - 200).max() < 3


def test_a_wide_core_gets_patches_out_to_its_edges():
    mask = draw([[(40, 300), (600, 300)]], 3 * SIDE)
    corners = lay(mask)
    assert coverage(mask, corners) > 0.95
    assert len(corners) <= 3 * 19


def test_following_a_slanting_core_takes_fewer_patches_than_a_grid():
    mask = draw([[(40, 40), (250, 600)]], 26)
    along = lay(mask)
    in_grid = mask.reshape(20, SIDE, 20, SIDE).any(axis=(1, 3)).sum()
    assert len(along) < 0.75 * in_grid
    assert coverage(mask, along) > 0.95


def test_tissue_that_is_not_a_core_gets_a_grid():
    mask = draw([[(100, 320), (540, 320)]], 400)
    corners = lay(mask)
    assert ((corners - corners[0]) % SIDE == 0).all()
    assert coverage(mask, corners) > 0.99


def test_overlap_lays_patches_more_densely():
    mask = draw([[(200, 40), (200, 600)]], 20)
    assert len(lay(mask, step=SIDE / 2)) in range(34, 37)


point = st.tuples(st.integers(0, 639), st.integers(0, 639))


@given(
    strokes=st.lists(st.lists(point, min_size=2, max_size=4), min_size=1, max_size=3),
    width=st.integers(12, 90),
)
def test_any_cores_even_crossed_or_curled_are_covered_and_no_patch_is_empty(strokes, width):
    mask = draw([*strokes, [(20, 20), (20, 620)]], width)
    corners = lay(mask)
    assert coverage(mask, corners) > 0.95
    assert (patch_means(mask, corners, SIDE) > 0).all()


@given(stroke=st.lists(point, min_size=2, max_size=3), width=st.integers(1, 40))
def test_patches_crowd_up_to_a_barred_stroke_and_never_touch_it(stroke, width):
    barred = draw([stroke], width)
    mask = draw([[(100, 320), (540, 320)]], 400) & ~barred
    corners = lay(mask, barred)
    assert not patch_means(barred, corners, SIDE).any()
    assert coverage(mask & ~widen(barred, 6), corners) > 0.95


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)), st.integers(0, 6))
def test_widening_is_dilation_by_an_octagon_and_closing_only_adds(mask, reach):
    expected = mask
    for step in range(reach):
        expected = ndimage.binary_dilation(expected, None if step % 2 else np.ones((3, 3)))
    assert np.array_equal(widen(mask, reach), expected)
    assert (opened(mask, reach) <= mask).all()
    assert (mask <= closed(mask, reach)).all()
    assert np.array_equal(depths(mask, 7) > reach, narrow(mask, reach))
