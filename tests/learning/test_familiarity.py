from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image
from sklearn.preprocessing import normalize

from pathal.core.encoders.presets import DEFAULT_ENCODER
from pathal.core.intervals import numbered_in_order
from pathal.sources.manifests import read_cohort
from pathal_worker.encoding.encoder import warm_encoder
from pathal_worker.learning.familiarity import Familiarity
from pathal_worker.synthetic.restaining import restained

WIDTH = 320
_rng = np.random.default_rng(0)
FACTORS, CLASSES = _rng.normal(size=(12, WIDTH)), _rng.normal(size=(3, 12))
# A tenth of the usual distance between two slides.
STAIN = 0.4 * _rng.normal(size=WIDTH)


def cohort(patients, seed, classes=(0, 1, 2)):
    """Two slides a patient, which are alike."""
    rng, patient = np.random.default_rng(seed), np.arange(2 * patients) // 2
    hidden = CLASSES[rng.choice(classes, patients)] + rng.normal(size=(patients, 12))
    hidden = hidden[patient] + 0.5 * rng.normal(size=(len(patient), 12))
    return hidden @ FACTORS + rng.normal(size=(len(patient), WIDTH)), patient


def unlike(known, points, patient, source=0):
    return known.unlike(points, patient, np.broadcast_to(source, len(points)))


@pytest.fixture(scope="module")
def known():
    return Familiarity.fitted(*cohort(200, 1))


@pytest.mark.parametrize("patients", [26, 60, 200])
def test_few_slides_of_a_like_cohort_are_flagged(patients):
    fits = (Familiarity.fitted(*cohort(patients, seed)) for seed in range(5))
    assert np.mean([unlike(each, *cohort(100, 9)) for each in fits]) < 0.04


def test_another_mix_of_classes_is_no_shift(known):
    assert unlike(known, *cohort(100, 2, classes=[0])).mean() < 0.05


def test_a_shift_too_small_to_show_in_one_slide_shows_in_its_cohort(known):
    points, patient = cohort(50, 2)
    assert unlike(known, points + STAIN, np.zeros_like(patient)).mean() < 0.5
    assert unlike(known, points + STAIN, patient).mean() > 0.9


def test_one_small_site_is_told_from_the_others(known):
    points, patient = cohort(400, 2)
    is_odd = patient < 20
    found = unlike(known, points + np.outer(is_odd, STAIN), patient, is_odd)
    assert found[is_odd].mean() > 0.8
    assert found[~is_odd].mean() < 0.03


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 20_000)])
def test_one_slide_far_out_is_flagged_by_itself_on_any_scale(scale, offset):
    points, patient = cohort(100, 1)
    points[:, 0] = 7  # A feature that never varies.
    known, new = Familiarity.fitted(points * scale + offset, patient), cohort(1, 2)[0]
    new[1, :32] += 3 * np.random.default_rng(0).normal(size=32)
    assert unlike(known, new * scale + offset, np.arange(2)).tolist() == [False, True]


def test_too_few_slides_or_patients_show_nothing():
    points, patient = cohort(100, 1)
    assert Familiarity.fitted(points[:49], patient[:49]) is None
    assert Familiarity.fitted(points, patient % 9) is None


@pytest.mark.parametrize("slides", [50, 64, 300])
def test_no_slide_is_stored_or_can_be_had_from_the_rounds_before_and_after_its_erasure(slides):
    points = np.random.default_rng(0).normal(size=(slides + 1, WIDTH))
    points[-1] *= 5
    before, after = (Familiarity.fitted(own, np.arange(len(own))) for own in (points, points[:-1]))
    stored = [before.axes.T, before.groups, [before.mean, before.mean - after.mean]]
    assert {*asdict(before)} == {"axes", "groups", "mean", "deviation", "shrinkage", "reach"}
    assert np.abs(normalize(np.vstack(stored)) @ normalize(points).T).max() < 0.8


def test_a_change_of_stain_gets_real_patients_flagged(real_data):
    entries = read_cohort(None, real_data / "breast/manifest.csv", None).entries[::14]
    pixels = np.stack([Image.open(own.path).convert("RGB").resize((96, 96)) for own in entries])
    patient, encode = (
        numbered_in_order(own.patient for own in entries),
        warm_encoder(DEFAULT_ENCODER).encode,
    )
    new = patient % 6 == 0
    known = Familiarity.fitted(encode(pixels[~new]), patient[~new])
    assert unlike(known, encode(pixels[new]), patient[new]).mean() < 0.06
    assert unlike(known, encode(restained(pixels[new], 0.5, 2)), patient[new]).mean() > 0.5
