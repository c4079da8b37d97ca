import numpy as np
import pytest
import tifffile

from pathal.sources.imaging.opening import open_slide
from pathal.sources.imaging.patchwork import open_for_patches
from tests.sources.imaging.synthetic_files import mean_difference, save, tissue, write_pyramid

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


def test_tiles_that_only_a_lenient_decoder_takes_come_from_the_reader(tmp_path):
    pixels = tissue(256, 256, grain_px=12)
    jpeg = save(tmp_path / "tile.jpg", pixels, quality=95).read_bytes()
    padded = jpeg[:-2] + bytes(40) + jpeg[-2:]
    options = {"shape": (512, 512, 3), "dtype": "u1", "tile": (256, 256), "compression": "jpeg"}
    tifffile.imwrite(tmp_path / "a.ome.tif", iter([padded] * 4), **options)
    read = open_for_patches(tmp_path / "a.ome.tif").read_level(0, (256, 0, 512, 256))
    assert mean_difference(read, pixels) < 3


def test_regions_of_a_real_aperio_file_are_openslides(real_data):
    assert max(differences(real_data / "slides/CMU-1-Small-Region.svs")) == 0
