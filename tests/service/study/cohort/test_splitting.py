import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pathal.platform.projects import get_project
from pathal.study.cohort.splitting import Earlier, Unit, draw, split_new_patients
from tests.support.images import write_cohort

cohorts = st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 9)), max_size=200).map(
    lambda rows: [Unit((number,), site, slides) for number, (site, slides) in enumerate(rows)]
)


@given(cohorts, st.floats(0, 0.5), st.integers(0, 100), st.integers())
def test_a_draw_keeps_to_the_cap_and_leaves_something_to_train_on(units, share, cap, seed):
    drawn = draw(units, share, cap, Earlier(), random.Random(seed))
    assert len(set(drawn)) == len(drawn) < max(len(units), 1)
    assert bool(drawn) == (share > 0 and len(units) > 1)
    if any(unit.slides <= cap for unit in units):
        assert sum(unit.slides for unit in drawn) <= cap
    else:
        assert len(drawn) <= 1


@given(st.lists(st.integers(1, 12), min_size=2, max_size=40), st.floats(0.01, 0.5), st.integers())
def test_imports_of_any_size_add_up_to_the_share(batches, share, seed):
    rng, patients, held = random.Random(seed), 0, 0
    for size in batches:
        units = [Unit((number,), "", 1) for number in range(size)]
        held += len(draw(units, share, 10**6, Earlier(patients, held, patients > held), rng))
        patients += size
    assert held > 0
    assert abs(held - share * patients) <= 1


@given(cohorts, st.floats(0, 0.5), st.integers())
def test_each_site_gives_its_share(units, share, seed):
    drawn = Counter(unit.site for unit in draw(units, share, 10**6, Earlier(), random.Random(seed)))
    for site, patients in Counter(unit.site for unit in units).items():
        assert abs(drawn[site] - share * patients) <= 1.5


def test_every_patient_has_the_same_chance():
    units = [Unit((number,), "ab"[number < 3], 1) for number in range(10)]
    times = Counter(
        unit
        for seed in range(2000)
        for unit in draw(units, 0.2, 99, Earlier(), random.Random(seed))
    )
    assert all(330 < times[unit] < 470 for unit in units)


def test_each_site_gives_its_share_of_a_cohort_that_comes_two_patients_at_a_time(lab, folder):
    study, rows = lab.project(test_share=0.25), write_cohort(folder, 48)
    for number, row in enumerate(rows):
        row |= {"patient": f"P{number}", "site": "ab"[number % 2]}
    for end in range(2, len(rows) + 1, 2):
        study.import_rows(folder, rows[end - 2 : end])
        with lab.database.transaction() as session:
            split_new_patients(session, get_project(session, study.name), seed=0)
    held = Counter(slide["site"] for slide in study.slides(split="test").values())
    assert held == {"a": 6, "b": 6}
