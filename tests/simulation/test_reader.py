import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal_worker.simulation.reader import reader_labels

ISUP = LabelScheme.from_text("isup")
TRUTH = np.arange(600) % 6


@given(st.floats(0, 1), st.sampled_from(["uniform", "neighbour"]), st.integers(0, 99))
def test_exactly_the_asked_share_of_answers_is_wrong(noise, kind, seed):
    answers = reader_labels(TRUTH, ISUP, noise, kind, np.random.default_rng(seed))
    assert (answers != TRUTH).sum() == round(noise * 600)
    assert set(answers) <= set(range(6))


@pytest.mark.parametrize(("kind", "slips"), [("uniform", {1, 2, 3, 4, 5}), ("neighbour", {1})])
def test_the_kind_of_noise_decides_how_far_an_answer_slips(kind, slips):
    answers = reader_labels(TRUTH, ISUP, 1, kind, np.random.default_rng(0))
    assert set(np.abs(answers - TRUTH)) == slips


def test_unordered_classes_have_no_neighbours():
    with pytest.raises(PathalError, match="--ordinal"):
        reader_labels(
            TRUTH % 2, LabelScheme.from_text("a,b"), 0.1, "neighbour", np.random.default_rng(0)
        )
