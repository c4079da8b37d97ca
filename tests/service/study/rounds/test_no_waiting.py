"""A round reads no features that the last one kept, and fills the queue before it explains."""

import pytest

from pathal.core.encoders.feature_files import FeatureFiles
from pathal.core.errors import PathalError
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.tasks import round_job

IDLE = {"informative": 0, "confident": 0, "noisy": 0}


@pytest.fixture
def study(lab, folder, rows):
    study = lab.project(test_share=0)
    study.import_rows(folder, rows, labelled=30)
    return study


@pytest.fixture
def before_saving(monkeypatch):
    """Does this once, in the next round."""

    def set_up(action):
        write_files = round_job._write_files

        def once(*arguments):
            monkeypatch.setattr(round_job, "_write_files", write_files)
            action()
            write_files(*arguments)

        monkeypatch.setattr(round_job, "_write_files", once)

    return set_up


def test_kept_features_give_the_same_model_and_go_with_an_erasure(
    study, rows, settings, features_folder, monkeypatch
):
    cache, read, reads = settings.home / "cache", FeatureStore.read, []
    has = FeatureFiles.has
    monkeypatch.setattr(FeatureStore, "read", lambda *own: reads.append(own[1]) or read(*own))
    monkeypatch.setattr(FeatureFiles, "has", lambda *own: reads.append(own[1]) or has(*own))

    def run():
        reads.clear()
        number = study.run_round(**IDLE)["number"]
        return [row["confidence"] for row in study.admin.items(f"rounds/{number}/slides")]

    first = run()
    assert (run(), reads) == (first, [])
    [patches] = cache.rglob("*.patches")
    patches.write_bytes(patches.read_bytes()[:100])
    assert run() == first
    assert reads

    [spoilt] = features_folder.rglob(f"{reads[0]}.safetensors")
    spoilt.write_bytes(zeros := bytes(spoilt.stat().st_size))
    assert run() == first
    assert spoilt.read_bytes() != zeros

    study.erase(rows[0]["patient"])
    assert not list(cache.glob("*/*"))


@pytest.mark.on_both_databases
def test_the_queue_can_be_read_while_the_round_runs(study, before_saving):
    study.admin.send("PATCH", "options", {"launch_next_round": True}).raise_for_status()
    graded = []
    before_saving(lambda: graded.extend(study.grade_queue(study.member("reader"))))
    metrics = study.run_round(informative=5, confident=0, noisy=0)["metrics"]
    assert (len(graded), metrics["informative"], metrics["dropped"]) == (5, 5, 0)
    assert study.follow("rounds/2")["metrics"]["labels_used"] == 35


@pytest.mark.parametrize("error", [RuntimeError, PathalError])
def test_a_second_attempt_does_not_queue_a_second_batch(study, before_saving, error):
    def fail():
        assert len(study.admin.items("queue")) == 5
        raise error("The disk is away.")

    before_saving(fail)
    study.admin.post("rounds", informative=5)
    if error is PathalError:
        assert study.follow("rounds/1")["state"] == "failed"
        assert study.admin.items("queue") == []
        study.admin.post("rounds/1/retry")
    assert study.follow("rounds/1")["metrics"]["informative"] == 5
    picked = study.admin.items("rounds/1/slides", decision="informative")
    assert {row["file"] for row in picked} == {row["file"] for row in study.admin.items("queue")}
    assert len(picked) == 5
