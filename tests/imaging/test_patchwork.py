import numpy as np
import pytest

from pathal.imaging.opening import open_slide
from pathal.imaging.patchwork import open_for_patches
from tests.imaging.synthetic_files import mean_difference, tissue, write_pyramid

APERIO = {"description": "Aperio Image Library\n|MPP = 0.5", "photometric": "rgb"}


def differences(path):
    """For boxes within the slide, across its edges and outside it, at every level."""
    direct, reference, rng = open_for_patches(path), open_slide(path), np.random.default_rng(0)
    assert type(direct) is not type(reference)
    for level, downsample in enumerate(reference.downsamples):
        for _ in range(40):
            sides = np.array([reference.width, reference.height]) // int(downsample)
            corner = rng.integers(-60, sides + 20)
            box = (*corner.tolist(), *(corner + rng.integers(1, 400, 2)).tolist())
            yield mean_difference(direct.read_level(level, box), reference.read_level(level, box))


@pytest.mark.parametrize(
    "options",
    [
        {},
        APERIO | {"compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1)},
        APERIO | {"compression": 33005},
    ],
    ids=["ycbcr", "aperio-rgb", "jpeg-2000"],
)
def test_regions_from_stored_tiles_are_openslides(tmp_path, options):
    path = write_pyramid(tmp_path / "a.tif", tissue(1216, 1104, grain_px=12), **options)
    assert max(differences(path)) == 0


def test_regions_of_a_real_aperio_file_are_openslides(real_data):
    assert max(differences(real_data / "slides/CMU-1-Small-Region.svs")) == 0
