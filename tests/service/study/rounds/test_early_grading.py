"""Grading starts while the rest of a cohort is encoded."""

from collections import Counter

import pytest

from pathal.platform.columns import now
from pathal.platform.models.jobs import Worker
from pathal.study.cohort import encoding
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.tasks import giving_way
from pathal_worker.tasks.workers import do_next_job
from tests.support.commands import run_command
from tests.support.images import write_manifest


@pytest.fixture
def importing(lab, folder, rows, monkeypatch):
    """A study with the first of three chunks encoded. The files' names follow the patients."""
    monkeypatch.setattr(encoding, "_CHUNK_COST", 20)
    study = lab.project(test_share=0.3)
    study.truth = {row["file"]: row["label"] for row in rows}
    manifest = write_manifest(folder / "cohort.csv", [row | {"label": ""} for row in rows])
    study.admin.post("imports", folder=str(folder), manifest=manifest.name)
    for _ in ("the import", "a chunk"):
        do_next_job(lab.database)
    return study


def test_whole_patients_from_all_over_the_cohort_are_encoded_first(importing):
    ready = importing.slides(state="ready").values()
    patients = Counter(int(slide["patient"].removeprefix("MRN-")) for slide in ready)
    assert sorted(patients.values()) == [2] + [3] * 6
    assert min(patients) < 7
    assert max(patients) > 13


def test_a_first_round_is_read_during_the_import_and_the_rest_join_the_next(importing, lab):
    importing.admin.post("rounds", informative=6)
    do_next_job(lab.database)
    assert importing.admin.get("overview")["waiting_for_encoding"] == 40
    assert len(importing.grade_queue(importing.member("reader"))) > 6

    importing.wait_for_encoding()
    importing.run_round(informative=6)
    assert Counter(slide["split"] for slide in importing.slides().values()) == {
        "train": 42,
        "test": 18,
    }


def test_a_round_does_not_wait_for_the_chunk_that_is_being_encoded(importing, lab, monkeypatch):
    monkeypatch.setattr(giving_way, "LOOK_EVERY_SECONDS", 0)
    facts, launched = FeatureStore.facts, []

    def launch_meanwhile(store, key):
        if launched.append(key) or launched[0] == key:
            importing.admin.post("rounds", informative=6)
        return facts(store, key)

    monkeypatch.setattr(FeatureStore, "facts", launch_meanwhile)
    do_next_job(lab.database)
    assert importing.admin.get("rounds/1")["state"] == "done"
    assert len(importing.slides(state="ready")) == 40
    assert sum(slide["split"] is not None for slide in importing.slides().values()) == 21


def test_the_status_says_that_the_study_can_start(importing, lab, settings):
    with lab.database.transaction() as session:
        session.add(Worker(name="busy", seen_at=now()))
    assert "pathal goal study" in run_command(settings, "status", "study")["next_step"]
    importing.admin.post("rounds")
    assert "Wait for the jobs" in run_command(settings, "status", "study")["next_step"]
