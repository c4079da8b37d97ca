"""When a project's packed features are used again, and when they are worked out afresh."""

import numpy as np
import pytest
import torch

from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.kept_bags import KeptBags

FEATURES = np.random.default_rng(0).normal(size=(41, 3, 8))


def pack(folder, slides, training):
    """The packed bags, and whether any features were read for them."""
    slides, reads = list(slides), []
    source = FeatureBags(len(slides), lambda row: reads.append(row) or FEATURES[slides[row]])
    kept = KeptBags(source, list(map(str, slides)), folder)
    packed = kept.fitted(np.arange(training))
    assert kept.by_slide("number", lambda: np.array(slides)).tolist() == slides
    with kept.kept_unless(KeyError):
        return packed, bool(reads)


def test_a_slide_that_is_set_aside_costs_no_reading(tmp_path):
    first, _ = pack(tmp_path, range(40), 30)
    second, has_read = pack(tmp_path, range(1, 40), 29)
    assert not has_read
    assert torch.equal(second.take(np.arange(39))[0], first.take(np.arange(1, 40))[0])


@pytest.mark.parametrize(
    ("slides", "training"),
    [(range(41), 30), (range(40), 29), (range(10, 40), 20)],
    ids=["a new slide", "one that is now held out", "many gone"],
)
def test_other_changes_are_packed_afresh(tmp_path, slides, training):
    pack(tmp_path, range(40), 30)
    assert pack(tmp_path, slides, training)[1]
    assert not pack(tmp_path, slides, training)[1]
    assert len(list(tmp_path.iterdir())) == 2
