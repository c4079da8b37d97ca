"""`auto` on bags: what it learns of patches, from labels, Gleason scores and marks."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from pathal.core.labels import LabelScheme
from pathal.core.patch_classes import classes_named
from pathal.core.round_settings import RoundSettings, Standing
from pathal.sources.manifests.marks import Mark
from pathal_worker.learning.auto import detecting, patch_view
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.marking import marked_patches
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState

ISUP = Findings(LabelScheme.from_text("isup"))
FOCUS = 7


@pytest.fixture
def with_foci(make_cohort):
    """Slides of class `positive` have one patch of a kind of its own, among six common kinds."""

    def make(labelled, *, slides=160, patches=60, positive=1, shift=3.5):
        cohort, rng = make_cohort(slides, labelled, classes=2), np.random.default_rng(1)
        features = rng.normal(size=(slides, patches, 24))
        features += rng.normal(size=(6, 24))[rng.integers(6, size=(slides, patches))]
        features[cohort.truth == positive, FOCUS, :6] += shift
        cohort.features = list(features)
        return cohort

    return make


def run(cohort, **details):
    state = replace(cohort.state, **details)
    return run_round(cohort.bags, state, cohort.scheme, RoundSettings(), explain=False)


def clicks(cohort, rows):
    marked = np.zeros((len(cohort.features[0]), 3), bool)
    marked[FOCUS, 2] = True
    return {row: marked for row in rows if cohort.truth[row]}


def accuracy(cohort, result):
    unread = cohort.standing != Standing.LABELLED
    return (result.predictions.label == cohort.truth)[unread].mean()


@pytest.mark.parametrize("positive", [0, 1])
def test_one_patch_in_sixty_is_learnt_whichever_class_has_it(with_foci, positive):
    cohort = with_foci(40, positive=positive)
    result = run(cohort)
    assert accuracy(cohort, result) > 0.9
    lit = np.array(result.predictions.patch_probabilities)[40:]
    assert lit.sum(axis=2) == pytest.approx(1, abs=1e-5)
    has_focus, lit = cohort.truth[40:] == positive, lit[..., 1 + positive]
    assert (lit[has_focus].argmax(axis=1) == FOCUS).mean() > 0.95
    assert (
        np.median(lit[has_focus].max(axis=1)) > 0.7 > 0.2 > np.median(lit[~has_focus].max(axis=1))
    )


def test_clicks_teach_what_labels_alone_do_not_even_if_some_go_astray(with_foci):
    cohort = with_foci(20, shift=2.2)
    marks = clicks(cohort, range(20))
    marks[1] = np.roll(marks[1], 5, axis=0)
    assert accuracy(cohort, run(cohort, marks=marks)) > accuracy(cohort, run(cohort)) + 0.1


def test_marks_on_slides_that_are_not_read_change_nothing(with_foci):
    cohort = with_foci(20, slides=60)
    cohort.standing[50:] = Standing.HELD_OUT
    plain, marked = run(cohort), run(cohort, marks=clicks(cohort, range(20, 60)))
    assert np.array_equal(plain.predictions.probabilities, marked.predictions.probabilities)


def test_bags_too_long_for_the_sample_have_their_foci_picked(with_foci, monkeypatch):
    monkeypatch.setattr(detecting, "SAMPLE_PATCHES", 80 * 20)
    cohort = with_foci(80)
    assert accuracy(cohort, run(cohort)) > 0.9


def test_a_missed_focus_is_doubted_lights_up_and_is_graded_as_it_shows(with_foci):
    cohort = with_foci(80)
    cohort.labels[[1, 3]] = 0
    result = run(cohort)
    assert set(np.argsort(-result.doubt[:80])[:2]) == {1, 3}
    assert all(result.predictions.patch_probabilities[row][FOCUS, 2] > 0.5 for row in (1, 3))
    assert result.predictions.label[[1, 3]].tolist() == [1, 1]


def test_detectors_that_find_nothing_are_not_believed(with_foci):
    cohort, confidences = with_foci(40, slides=80, patches=20, shift=0), []
    cohort.patient = np.arange(80)
    for seed in range(6):
        cohort.labels = np.random.default_rng(seed).permutation(cohort.truth)
        confidences.append(run(cohort).predictions.confidence[40:].mean())
    assert np.mean(confidences) < 0.65


def test_misleading_picks_do_not_teach_that_a_focus_means_negative(with_foci, monkeypatch):
    def detect(*arguments):
        detectors, unseen_scores = detecting.detect(*arguments)
        # Each slide gets the scores of one of the other class.
        of_class = [np.flatnonzero(cohort.truth[:40] != own) for own in cohort.truth[:40]]
        return detectors, [unseen_scores[own[at % len(own)]] for at, own in enumerate(of_class)]

    cohort = with_foci(40)
    monkeypatch.setattr(patch_view, "detect", detect)
    assert accuracy(cohort, run(cohort)) > 0.4


def test_a_label_about_the_whole_slide_is_still_learnt(with_foci):
    cohort = with_foci(40, shift=0)
    cohort.features = [
        bag + 0.25 * own for bag, own in zip(cohort.features, cohort.truth, strict=True)
    ]
    assert accuracy(cohort, run(cohort)) > 0.9


@pytest.mark.parametrize("classes", [2, 5, 6])
def test_every_fold_has_its_share_of_every_class(classes):
    labels = np.arange(10 * classes) % classes
    fold = detecting._folds(np.arange(len(labels)), labels)
    assert set(np.bincount(fold * classes + labels)) == {2}


def test_a_gleason_score_says_what_its_group_leaves_open():
    target, rows = np.array([0, 1, 3, 4, 4, 4, 5]), np.arange(7)
    state = CohortState(rows, target, rows, gleason={4: "4+4", 5: "3+5"})
    expected = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 0.5], [1, 1, 0], [1, 1, 1], [1, 1, 1]]
    assert ISUP.of_slides(state, rows).tolist() == expected
    assert ISUP.chances(np.array([[0.9, 0.6, 0.7]]))[0] == pytest.approx([0.1, 0.25, 0, 0.65])


@pytest.mark.parametrize(
    ("name", "classes"),
    [("Gleason 4", [2]), ("G5", [3]), ("3+3", [1]), ("_2", [0]), (None, [1, 2, 3]), ("Ink", [])],
)
def test_a_marks_name_gives_its_class(name, classes):
    assert classes_named(name, ISUP.scheme) == classes


def test_points_and_outlines_fall_on_the_patches_that_they_mean():
    patches = [(100 * at, 0, 100) for at in range(8)]
    marks = [
        Mark(shapely.box(0, 0, 320, 100), "pattern 3"),
        Mark(shapely.box(110, 10, 190, 90), "benign"),
        Mark(shapely.box(205, 5, 215, 15), "benign"),
        Mark(shapely.box(405, 5, 415, 15), "pattern 4"),
        Mark(shapely.MultiPoint([(640, 120), (5000, 50)]), "pattern 5"),
    ]
    marked = marked_patches(marks, patches, ISUP)
    assert np.argwhere(marked).tolist() == [[0, 1], [1, 0], [2, 1], [4, 2], [6, 3]]


def test_a_denial_leaves_the_other_classes_open_and_overrules_a_mark():
    patches, first, second = [(0, 0, 100), (100, 0, 100)], *shapely.points([(9, 9), (150, 9)])
    denied = [Mark(first, "pattern 4"), Mark(second, None)]
    marked = marked_patches([Mark(second, "pattern 3")], patches, ISUP, denied)
    assert marked.tolist() == [[True, True, False, True], [True, False, False, False]]
