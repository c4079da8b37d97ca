import io

import pytest
from PIL import Image

from pathal.core.errors import PathalError
from tests.support.commands import on_sqlite_only, run_command, run_plain_command
from tests.support.images import write_cohort


def classes(study):
    question = study.admin.get("/projects/study")["first_question"]
    return {each["name"]: each["id"] for each in question["classes"] + question["merged"]}


def labels(study):
    return {slide["file"]: slide["label"] for slide in study.admin.items("slides")}


def test_labels_follow_a_renaming_and_a_merge_while_readings_and_rounds_keep_their_words(
    flagged, folder, rows
):
    study = flagged(test_share=0.2)
    admin, ids, before = study.admin, classes(study), labels(study)
    kept = {path: admin.items(path) for path in ("readings", "rounds/1/slides", "pseudo-labels")}
    flags = admin.items("noisy-pool")

    admin.call("PATCH", f"classes/{ids['low']}", {"name": "bland"})
    assert admin.items("noisy-pool") == flags
    for _ in range(2):
        admin.post(f"classes/{ids['middle']}/merge", into=ids["high"])
    now = {"low": "bland", "middle": "high", "high": "high", None: None}
    assert labels(study) == {file: now[label] for file, label in before.items()}
    assert {path: admin.items(path) for path in kept} == kept
    assert admin.get("rounds/1")["classes"]["scheme"]["classes"] == ["low", "middle", "high"]
    graded = {row["slide_id"]: row["prediction"] for row in kept["rounds/1/slides"]}
    for slide_id, slide in study.slides().items():
        assert slide["model_label"] == now[graded[slide_id]]
    shares = admin.get(f"/slides/{slide_id}")["model"]["probabilities"]
    assert list(shares) == ["bland", "high"]
    assert sum(shares.values()) == pytest.approx(1, abs=1e-3)
    assert admin.send("GET", "report").is_success

    # The manifest still has the old names, and means what it meant.
    assert study.import_folder(folder, manifest="study.csv")["changes"] == []
    second = study.run_round(informative=2)
    assert second["classes"]["scheme"]["classes"] == ["bland", "high"]

    admin.post(f"classes/{ids['middle']}/restore")
    now["middle"] = "middle"
    assert labels(study) == {file: now[label] for file, label in before.items()}


def test_a_merge_ends_a_dispute_between_its_two_classes_and_undoing_it_brings_that_back(queued):
    study = queued(1, readings_per_slide=2)
    for name, label in (("one", "middle"), ("other", "high")):
        reader = study.member(name)
        reader.answer(assignment := reader.next(), label)
    ids = classes(study)

    def standing():
        waiting = study.admin.get("overview")["queued_for_review"]
        return study.slide(assignment)["label_state"], waiting

    assert standing() == ("disputed", 1)
    study.admin.post(f"classes/{ids['middle']}/merge", into=ids["high"])
    assert standing() == ("labelled", 0)
    assert study.admin.get("readers")["agreement"]["exact"] == 1
    study.admin.post(f"classes/{ids['middle']}/restore")
    assert standing() == ("disputed", 1)


def test_a_class_is_split_by_having_it_read_again_even_by_its_only_reader(queued):
    study = queued(6)
    reader = study.member("reader")
    version = reader.next()["questions_version"]
    study.grade_queue(reader)
    before, ids = labels(study), classes(study)
    high = {file for file, label in before.items() if label == "high"}

    study.admin.post("questions/label/classes", name="extreme")
    assert labels(study) == before
    assert study.admin.post(f"classes/{ids['high']}/read-again") == {"slides": len(high)}
    assert study.admin.post(f"classes/{ids['high']}/read-again") == {"slides": 0}
    assert labels(study) == before | dict.fromkeys(high)
    assert reader.next()["questions_version"] != version

    study.truth |= dict.fromkeys(high, "extreme")
    assert len(study.grade_queue(reader)) == len(high) > 0
    assert labels(study) == before | dict.fromkeys(high, "extreme")
    assert study.admin.get("overview")["queued_for_review"] == 0


def test_reading_a_class_again_sets_aside_its_verdicts_and_half_finished_double_readings(queued):
    study = queued(2, readings_per_slide=2)
    one, other, reviewer = map(study.member, ("one", "other", "reviewer"), ["reviewer"] * 3)
    one.answer(ruled := one.next(), "low")
    one.answer(half_read := one.next(), "high")
    other.answer(other.next(), "middle")
    reviewer.answer(review := reviewer.next("review"), "high")
    reviewer.rule(review, "correct", label="high")

    assert study.admin.post(f"classes/{classes(study)['high']}/read-again") == {"slides": 2}
    assert set(labels(study).values()) == {None}
    verdict = f"/assignments/{review['id']}/verdict"
    assert "set this verdict aside" in reviewer.refusal("POST", verdict, {"verdict": "exclude"})[1]
    for reader in (one, other):
        while assignment := reader.next():
            reader.answer(assignment, "middle")
    assert [study.slide(each)["label"] for each in (ruled, half_read)] == ["middle", "middle"]


@on_sqlite_only
def test_an_answer_that_waited_through_a_renaming_is_taken_and_is_safe_to_repeat(queued):
    study = queued(2)
    reader = study.member("reader")
    first = reader.next()
    sent = reader.answer(first, "low")
    study.admin.call("PATCH", f"classes/{classes(study)['low']}", {"name": "bland"})
    assert reader.answer(first, "low")["id"] == sent["id"]
    assert reader.answer(reader.next(), "low")["label"] == "bland"


@on_sqlite_only
def test_classes_change_by_command_and_a_change_that_would_confuse_them_is_refused(lab, settings):
    study = lab.project()

    def command(*arguments):
        return run_plain_command(settings, "classes", arguments[0], "study", *arguments[1:])

    assert "low < lower middle < middle" in command("add", "lower middle", "--before", "middle")
    assert "bland < lower middle" in command("rename", "LOW", "bland")
    assert "bland < middle < high" in command("merge", "lower middle", "middle")
    assert "high < middle < bland" in command("reorder", "high", "middle", "bland")
    command("merge", "middle", "high")
    for arguments, cause in [
        (("add", "High"), "more than letter case"),
        (("add", "a,b"), "comma"),
        (("rename", "low", "other"), "not one of the labels"),
        (("merge", "bland", "bland"), "another class"),
        (("merge", "bland", "high"), "between 2 and"),
        (("reorder", "high"), "each of today's classes"),
        (("add", "x", "--question", "stage"), "no question 'stage'"),
    ]:
        with pytest.raises(PathalError, match=cause):
            command(*arguments)
    assert study.admin.get("/projects/study")["scheme"]["classes"] == ["high", "bland"]

    run_plain_command(settings, "questions", "add", "study", "grade", "--labels", "isup")
    with pytest.raises(PathalError, match="fixed classes"):
        command("merge", "4", "5", "--question", "grade")
    asked = run_command(settings, "questions", "list", "study")["questions"]
    assert [question["key"] for question in asked] == ["label", "grade"]


@on_sqlite_only
def test_a_model_with_other_classes_is_not_scored_on_the_sealed_set(lab, folder):
    study = lab.project(test_share=0, sealed_share=0.2)
    study.import_rows(folder, write_cohort(folder, 30), labelled=30)
    study.run_round()
    study.admin.post("questions/label/classes", name="extreme")
    status, cause = study.admin.refusal("POST", "sealed-set/score", {"round": 1})
    assert (status, cause.startswith("The classes have changed")) == (409, True)


@on_sqlite_only
def test_readers_get_a_class_s_description_and_the_pixels_of_its_pictures(lab):
    study = lab.project(instructions="Grade the worst part.")
    low = f"classes/{classes(study)['low']}"
    study.admin.call("PATCH", low, {"description": "Small, even nuclei."})
    tags, picture = Image.Exif(), io.BytesIO()
    tags[270] = "MRN-0001"
    Image.new("RGB", (3200, 800), "pink").save(picture, "JPEG", exif=tags, comment="MRN-0001")

    def send(content):
        binary = {"Content-Type": "application/octet-stream"}
        return study.admin.send("POST", f"{low}/examples", None, binary, content, caption="20x")

    assert [send(picture.getvalue()).status_code for _ in range(2)] == [201, 201]
    assert "not a whole JPEG" in send(picture.getvalue()[:2000]).json()["detail"]
    assert "not a whole JPEG" in send(b"<svg onload=alert(1)>").json()["detail"]
    reader = study.member("reader")
    project = reader.get("/projects/study")
    described = project["first_question"]["classes"][0]
    assert (project["instructions"], described["description"]) == (
        "Grade the worst part.",
        "Small, even nuclei.",
    )
    [example] = described["examples"]
    shown = reader.send("GET", f"examples/{example['id']}").content
    assert Image.open(io.BytesIO(shown)).size == (1600, 400)
    assert b"MRN" not in shown
    outsider = lab.project("other").admin
    assert outsider.refusal("GET", f"examples/{example['id']}")[0] == 404
    assert outsider.refusal("PATCH", low, {"name": "mine"})[0] == 404
