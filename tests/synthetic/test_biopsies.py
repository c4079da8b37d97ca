from collections import Counter

import numpy as np
import openslide
import pytest

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.labels import LabelScheme
from pathal.core.slide_facts import SlideRequest
from pathal_worker.synthetic.biopsies import write_biopsies
from pathal_worker.synthetic.cores import MARGIN_PX
from pathal_worker.tissue.isolation import IsolatedReader

ISUP = LabelScheme.from_text("isup")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("biopsies")
    return folder, write_biopsies(folder, patients=6, seed=3)


def test_six_patients_have_several_cores_each_and_cover_the_scale(cohort):
    _, biopsies = cohort
    assert list(Counter(biopsy.patient for biopsy in biopsies).values()) == [4] * 6
    assert {ISUP.parse(biopsy.gleason).index for biopsy in biopsies} == set(range(6))


def test_a_biopsy_is_a_pyramid_with_its_scale_that_says_it_is_synthetic(cohort):
    folder, biopsies = cohort
    with openslide.OpenSlide(folder / biopsies[0].file) as slide:
        assert float(slide.properties[openslide.PROPERTY_NAME_MPP_X]) == 1
        assert slide.level_downsamples[:3] == (1, 2, 4)
        assert "Synthetic" in slide.properties[openslide.PROPERTY_NAME_COMMENT]


def test_the_marked_glass_is_not_taken_for_tissue_nor_tumour_for_ink(cohort):
    folder, biopsies = cohort
    darkest = max(biopsies, key=lambda biopsy: ISUP.parse(biopsy.gleason).index)
    facts = IsolatedReader().survey(SlideRequest(folder / darkest.file), EncodingSpec(), "").facts
    assert facts.findings == []
    assert 8 <= len(facts.patches) <= 16
    assert all(MARGIN_PX < y + size / 2 < facts.height - MARGIN_PX for _, y, size in facts.patches)


def test_higher_grades_are_more_cellular(cohort):
    folder, biopsies = cohort
    dark = {}
    for biopsy in biopsies:
        with openslide.OpenSlide(folder / biopsy.file) as slide:
            grey = np.asarray(slide.get_thumbnail((800, 800)).convert("L"))
        share = (grey < 140).sum() / (grey < 220).sum()
        dark.setdefault(ISUP.parse(biopsy.gleason).index, []).append(share)
    assert np.mean(dark[0]) < np.mean(dark[3]) < np.mean(dark[5])


def test_the_same_seed_writes_the_same_files(cohort, tmp_path):
    folder, biopsies = cohort
    assert write_biopsies(tmp_path, patients=6, seed=3) == biopsies
    assert all((tmp_path / b.file).read_bytes() == (folder / b.file).read_bytes() for b in biopsies)
