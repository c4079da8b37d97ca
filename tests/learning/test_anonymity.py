"""Attempts to get a slide's features back from a saved model."""

import numpy as np
import pytest
from safetensors.numpy import load_file
from sklearn.preprocessing import normalize

from pathal_worker.learning.anonymity import GROUP, group_means

WIDTH = 400


def saved(cohort, path, strategy="auto"):
    cohort.run(strategy=strategy).model.save(path, {})
    return load_file(path)


def standardised(tensors, features):
    return (features - tensors["projection/mean"]) / tensors["projection/deviation"]


def best_match(tensors, features):
    """The highest cosine of any stored vector with any patch or slide, and its name."""
    standard = standardised(tensors, np.concatenate([*features, [f.mean(0) for f in features]]))
    projected = standard @ tensors["projection/components"]
    stretched = projected * tensors.get("classifier/describer/stretch", 1)
    found = []
    for name, array in tensors.items():
        for stored in (np.atleast_2d(array), np.atleast_2d(array).T):
            for space in (standard, projected, stretched):
                # A kernel model's linear weights follow its constant.
                found.extend(
                    (np.abs(normalize(rows) @ normalize(space).T).max(), name)
                    for rows in (stored, stored[:, 1 : 1 + space.shape[1]])
                    if len(rows) and rows.shape[1] == space.shape[1]
                )
    return max(found)


@pytest.mark.parametrize("patches", [1, 6])
@pytest.mark.parametrize("slides", [9, 40, 300])
def test_nothing_that_is_stored_resembles_a_slide_or_a_patch(
    make_cohort, tmp_path, slides, patches
):
    cohort = make_cohort(slides, labelled=slides, signal=0.3, patches=patches, width=WIDTH)
    cohort.features[0] = cohort.features[0] * 5  # An odd slide would get a component of its own.
    cosine, name = best_match(saved(cohort, tmp_path / "model"), cohort.features)
    assert cosine < 0.8, name


@pytest.mark.parametrize("strategy", ["auto", "pathal"])
def test_a_small_cohort_does_not_lie_within_the_projection(make_cohort, tmp_path, strategy):
    cohort = make_cohort(30, labelled=30, signal=0.3, width=1500)
    tensors = saved(cohort, tmp_path / "model", strategy)
    standard = normalize(standardised(tensors, np.concatenate(cohort.features)))
    axes = np.linalg.qr(tensors["projection/components"])[0]
    assert np.square(standard @ axes).sum(axis=1).max() < 0.75


def test_the_means_before_and_after_an_erasure_do_not_give_the_slide(make_cohort, tmp_path):
    before, after = make_cohort(40, width=WIDTH), make_cohort(39, width=WIDTH)
    means = [saved(each, tmp_path / "model")["projection/mean"] for each in (before, after)]
    guess, erased = 40 * means[0] - 39 * means[1], before.features[39][0]
    assert np.linalg.norm(guess - erased) > np.linalg.norm(means[1] - erased)


def test_each_landmark_is_the_mean_of_a_group_of_its_own():
    members = group_means(np.eye(5 * GROUP + 3, dtype=np.float32)) * GROUP
    assert members.sum(axis=1).tolist() == [GROUP] * 4
    assert set(members.sum(axis=0)) == {0, 1}
