from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathal.core.errors import PathalError
from pathal.sources.manifests import Entry
from pathal_worker.simulation.folds import make_folds


def folds_of(duplicates=(), count=None, split_by="auto", seed=0, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    entries = [Entry(Path(), "", number, **row) for number, row in enumerate(rows)]
    truth = np.arange(len(rows)) % 2
    folds = make_folds(entries, truth, duplicates, count=count, split_by=split_by, seed=seed)
    fold = np.full(len(rows), -1)
    for number, test_rows in enumerate(folds.test_rows):
        assert (fold[test_rows] == -1).all()
        fold[test_rows] = number
    return fold, " ".join(folds.notes)


@given(
    st.lists(st.lists(st.integers(0, 79), min_size=2, max_size=3), max_size=5), st.integers(0, 99)
)
def test_patients_and_copies_are_tested_together_and_once(duplicates, seed):
    fold, notes = folds_of(duplicates, seed=seed, patient=[f"p{row // 2}" for row in range(80)])
    assert set(fold) == {0, 1, 2, 3}
    assert (fold[::2] == fold[1::2]).all()
    assert all(len(set(fold[rows])) == 1 for rows in duplicates)
    assert "optimistic" not in notes


@pytest.mark.parametrize(
    ("patient", "split_by", "reason"),
    [
        ([None] * 40, "auto", "no patient ids"),
        (sorted("ab" * 20), "auto", "2 patients are too few"),
        (list(map(str, range(20))) * 2, "image", "as asked"),
    ],
)
def test_folds_by_image_are_stratified_and_say_they_may_be_optimistic(patient, split_by, reason):
    fold, notes = folds_of(patient=patient, split_by=split_by)
    assert np.bincount(fold[::2]).tolist() == [5] * 4
    assert reason in notes
    assert "may be optimistic" in notes


def test_the_manifests_folds_are_followed_and_only_ever_merged():
    assert folds_of(fold=list("abcdabcd"))[0].tolist() == [0, 1, 2, 3] * 2
    assert folds_of(fold=list("abcdabcd"), count=2)[0].tolist() == [0, 1] * 4
    assert folds_of([[0, 5]], fold=list("abcdabcd"))[0][5] == 0


def test_a_split_column_is_one_fold():
    assert folds_of(split=["train", "test", None, "test"])[0].tolist() == [-1, 0, -1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fold": list("abab"), "patient": list("ppqq")}, "separates patient p"),
        ({"fold": ["a", "b", None]}, "Row 2 has no fold"),
        ({"fold": list("abab"), "count": 3}, "too few for 3 folds"),
        ({"patient": [None] * 3}, "too few for 4 folds"),
        ({"patient": [None] * 20, "split_by": "patient"}, "No slide has a patient"),
        ({"split": ["test"] * 4}, "no training slide"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(arguments, message):
    with pytest.raises(PathalError, match=message):
        folds_of(**arguments)
