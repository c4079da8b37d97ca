import pytest

from pathal.sources.imaging.formats import content_hash
from pathal_worker.encoding.encoder import Encoder
from pathal_worker.encoding.store import FeatureStore
from tests.support.commands import on_sqlite_only, run_command, run_plain_command
from tests.support.images import write_cohort, write_features, write_manifest

# Settings that make features anew, with no other network to fetch or convert.
OTHER = {"overlap": 0.5}


@pytest.fixture
def rows(folder):
    """Of 30 patients, the first 3 are held out."""
    rows = write_cohort(folder, 90, first=9000)
    return [row | {"split": "test" if at < 9 else "train"} for at, row in enumerate(rows)]


@pytest.fixture
def encoded(monkeypatch):
    counts, encode = [], Encoder.encode

    def counting(self, patches):
        counts.append(len(patches))
        return encode(self, patches)

    monkeypatch.setattr(Encoder, "encode", counting)
    return counts


def compare(study, *encoders, **more):
    job = study.admin.post("encoder-comparisons", encoders=encoders, **more)
    return study.follow(f"encoder-comparisons/{job['id']}")


def test_encoders_are_compared_on_training_labels_and_a_change_reuses_the_features(
    lab, folder, rows, encoded, settings
):
    # Features that no other test has made, nor this one on the other database.
    study, other = lab.project(), {"overlap": 0.012 if settings.database_url else 0.011}
    study.import_rows(folder, rows, labelled=75)
    before = study.admin.get("settings")
    encoded.clear()
    job = compare(study, other, {"encoder": "/no/such/model", "patch_mpp": 1})
    result = job["result"]
    present, tried, missing = result["encoders"]
    assert (result["slides"], result["patients"], sum(encoded)) == (66, 22, 66)
    assert present["encoding"] == before["encoding"] == study.admin.get("settings")["encoding"]
    assert tried["gain"]["value"] == tried["score"]["value"] - present["score"]["value"]
    assert min(present["score"]["value"], tried["score"]["value"]) > 0.9
    assert "/no/such/model" in missing["problem"]
    assert study.admin.get(f"jobs/{job['id']}")["result"] == result

    study.admin.call("PUT", "encoding", tried["encoding"])
    study.wait_for_encoding()
    assert sum(encoded) == 90


def test_a_labs_features_are_compared_with_an_encoder_whose_features_an_erasure_finds(
    lab, folder, rows, settings
):
    study, store = lab.project(), FeatureStore(settings.features_folder)
    mute = write_manifest(
        folder / "mute.csv",
        [{"file": row["file"], "f0": at // 3, "f1": 1} for at, row in enumerate(rows)],
    )
    study.import_rows(folder, rows, labelled=90, features=mute.name)
    own, tried = compare(study, OTHER)["result"]["encoders"]
    assert (own["encoding"], tried["gain"]["verdict"]) == (None, "better")

    theirs = {content_hash(folder / rows[-1]["file"])}
    assert store.keys_of(theirs)
    study.erase(rows[-1]["patient"])
    assert not store.keys_of(theirs)


def test_patients_get_their_sides_first_unless_there_are_too_few_labels(lab, folder, rows):
    study = lab.project(test_share=0.1, sealed_share=0.1)
    rows = [row | {"split": ""} for row in rows]
    features = write_features(folder / "features.csv", rows).name
    study.import_rows(folder, rows, labelled=30, features=features)
    assert "of 20 training patients" in compare(study, OTHER)["error"]
    assert {each["split"] for each in study.admin.items("patients")} == {None}

    study.import_rows(folder, rows, labelled=90, features=features)
    assert compare(study, OTHER)["result"]["slides"] == len(study.slides(split="train")) == 72


def test_one_comparison_runs_at_a_time_and_bad_requests_are_refused(lab, folder, rows):
    study = lab.project()

    def refusal(*encoders, **more):
        return study.admin.refusal("POST", "encoder-comparisons", {"encoders": encoders} | more)[1]

    assert "No slide is ready" in refusal(OTHER)
    study.import_rows(folder, rows[:6], labelled=6)
    assert "uses that encoder already" in refusal({})
    assert "State the scale" in refusal({"encoder": "owner/model"})
    assert "control character" in refusal({"encoder": "a\0"})
    assert "stage" in refusal(OTHER, question="stage")
    first, again = (study.admin.post("encoder-comparisons", encoders=[OTHER]) for _ in range(2))
    assert first["id"] == again["id"]
    assert "under way" in refusal({"encoder": "uni"})
    assert study.admin.refusal("DELETE", f"/slides/{next(iter(study.slides()))}")[0] == 409
    study.admin.post(f"jobs/{first['id']}/cancel")
    assert [each["state"] for each in study.admin.items("encoder-comparisons")] == ["cancelled"]


@on_sqlite_only
def test_the_command_draws_evenly_by_patient_and_says_how_to_change(lab, folder, rows, settings):
    rows += [row | {"patient": "MRN-many"} for row in write_cohort(folder, 30)]
    lab.project(test_share=0).import_rows(folder, rows, labelled=120)
    call = ["project", "compare", "study", "--patch-mpp", 1, "--max-slides", 100]
    result = run_command(settings, *call)
    assert (result["slides"], result["patients"]) == (100, 28)
    said = run_plain_command(settings, *call)
    assert "No clear difference: +0.000" in said
    assert "pathal project encode study --encoder efficientnet-b0 --patch-mpp 1" in said
