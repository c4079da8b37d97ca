from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pathal.sources.imaging.formats import find_slides
from pathal.sources.imaging.likeness import group_duplicates
from pathal_worker.tissue.duplicates import fingerprint
from tests.sources.imaging.synthetic_files import biopsy, tissue


def groups(fingerprints):
    return group_duplicates(fingerprints, [f"file {n}" for n in range(len(fingerprints))])


def resaved(image):
    buffer = BytesIO()
    image.resize((image.width * 2 // 3, image.height * 2 // 3)).save(buffer, "JPEG", quality=70)
    return Image.open(buffer)


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_a_shrunk_recompressed_and_turned_copy_joins_its_original(turn):
    images = [Image.fromarray(tissue(200, 150, seed)) for seed in range(4)]
    images += [resaved(images[1]).transpose(turn), images[1], images[3]]
    assert groups([fingerprint(image) for image in images]) == [[1, 4, 5], [3, 6]]


def test_different_cores_of_one_shape_are_not_duplicates():
    cores = [biopsy((600, 200), [[(40, 100), (560, 100)]], 50, seed=seed) for seed in range(30)]
    assert groups([fingerprint(Image.fromarray(core)) for core in cores]) == []


def test_featureless_images_are_not_duplicates_of_each_other():
    images = [Image.new("RGB", (64, 64), "white"), Image.linear_gradient("L")] * 2
    images += [Image.fromarray(tissue(50, 1, seed)) for seed in range(2)]
    assert groups([fingerprint(image) for image in images]) == []
    assert groups([]) == []


def test_identical_files_are_duplicates_even_without_a_fingerprint():
    assert group_duplicates(["", "", ""], ["a", "b", "a"]) == [[0, 2]]


@given(flipped=st.sets(st.integers(0, 255), max_size=15), seed=st.integers(0, 1000))
def test_a_copy_with_up_to_fifteen_other_bits_is_always_found(flipped, seed):
    random = np.random.default_rng(seed)
    texts = [random.bytes(32).hex() for _ in range(50)]
    copy = int(texts[7], 16) ^ sum(1 << bit for bit in flipped)
    assert groups([*texts, f"{copy:064x}"]) == [[7, 50]]


@pytest.mark.parametrize("name", ["breast", "colorectal", "prostate-patches", "oct"])
def test_no_real_image_is_mistaken_for_another(real_data, name):
    images = (Image.open(path) for path in find_slides(real_data / name))
    assert groups([fingerprint(image) for image in images]) == []
