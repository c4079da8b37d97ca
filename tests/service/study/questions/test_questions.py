import csv
import io

import pytest

from tests.support.commands import on_sqlite_only
from tests.support.images import write_cohort

NECROSIS = {"key": "necrosis", "title": "Necrosis", "kind": "flag"}
SIZE = {"key": "size", "title": "Size", "kind": "number", "tolerance": 2}
STAGE = {"key": "stage", "title": "Stage", "kind": "class", "labels": "T1,T2", "subject": "case"}


def answers(study, about):
    return {
        key: each["label"] or each["state"] for key, each in study.slide(about)["answers"].items()
    }


def progress(study):
    return {each["key"]: each for each in study.admin.items("questions")}


def test_each_question_has_its_own_dispute_verdict_agreement_and_column(queued):
    study = queued(1, readings_per_slide=2, fields=[NECROSIS, SIZE])
    one, other, reviewer = map(study.member, ("one", "other", "reviewer"), ["reviewer"] * 3)
    one.answer(slide := one.next(), "low", fields={"necrosis": True, "size": 10})
    assert answers(study, slide) == {}
    other.answer(other.next(), "low", fields={"necrosis": False, "size": 11})
    assert study.slide(slide)["label"] == "low"
    assert answers(study, slide) == {"necrosis": "disputed", "size": "10.5"}
    found = progress(study)
    assert [found[key]["agreement"]["exact"] for key in ("label", "necrosis")] == [1, 0]
    assert found["size"]["number_agreement"]["mean_difference"] == 1

    study.admin.call("PUT", "questions/size", {"title": "Size", "tolerance": 0.5})
    for _ in range(2):
        review = reviewer.next("review")
        key, path = review["question"], f"/assignments/{review['id']}"
        assert (
            "needs an answer" in reviewer.refusal("POST", f"{path}/reading", {"label": "high"})[1]
        )
        reviewer.answer(review, "high", fields={"necrosis": True, "size": 12})
        assert reviewer.get(f"{path}/evidence")["question"] == key
        reviewer.rule(review, "correct", label={"necrosis": "Yes", "size": "12.0"}[key])
    assert reviewer.next("review") is None

    for table in ("labels", "slides"):
        text = study.admin.send("GET", table, download="csv").text
        [row] = csv.DictReader(io.StringIO(text))
        assert [row[name] for name in ("label", "necrosis", "size")] == ["low", "yes", "12.0"]
    assert study.admin.items("slides", sort="-size")[0]["size"] == 12
    assert "Further questions" in study.admin.send("GET", "report").text


def test_a_round_learns_a_question_that_was_added_later(lab, folder):
    study = lab.project(test_share=0.2)
    rows = write_cohort(folder, 36)
    study.import_rows(folder, rows)
    study.run_round(informative=36)
    reader = study.member("reader")
    study.grade_queue(reader)
    study.run_round()
    first = study.by_file()

    study.admin.post("questions", **NECROSIS)
    assert study.admin.post("questions", **SIZE)["choices"] is None
    assert "has no classes" in study.admin.refusal("POST", "rounds", {"question": "size"})[1]
    assert not study.run_round(question="necrosis", informative=18)["has_model"]
    slides = study.slides()
    while task := reader.next():
        assert task["question"] == "necrosis"
        label = study.truth[slides[task["slide_id"]]["file"]]
        reader.answer(task, label, fields={"necrosis": label == "high"})
    done = study.run_round(question="necrosis", informative=2)

    assert done["classes"]["scheme"]["classes"] == ["no", "yes"]
    assert done["metrics"]["labels_used"] == 18
    assert done["metrics"]["test"]["score"]["value"] > 0.8
    for file, slide in study.by_file().items():
        assert {name: slide[name] for name in ("label", "model_label", "model_round")} == {
            name: first[file][name] for name in ("label", "model_label", "model_round")
        }
        assert slide["model_necrosis"] in ("no", "yes")
    assert "Necrosis" in study.admin.send("GET", "report", round=done["number"]).text


def test_a_case_is_asked_once_and_its_answer_holds_for_all_its_slides(lab, folder):
    study = lab.project(test_share=0, fields=[STAGE | {"required": True}])
    rows = [row | {"patient": "MRN-1", "case": "A"} for row in write_cohort(folder, 3)]
    study.import_rows(folder, rows)
    study.run_round(informative=3)
    one, other, reviewer = map(study.member, ("one", "other", "reviewer"), ["reviewer"] * 3)

    def stages():
        return {slide["stage"] for slide in study.slides().values()}

    one.answer(one.next(), "low", fields={"stage": "t1"})
    assert stages() == {"T1"}
    second = one.next()
    assert second["case_answers"] == {"stage": "T1"}
    one.answer(second, "low", fields={"stage": "T2"})  # A change of mind is no dispute.
    assert stages() == {"T2"}

    study.admin.post("queue", slides=[second["slide_id"]])
    task = other.next()
    assert task["case_answers"] == {}
    other.answer(task, "low", fields={"stage": "T1"})
    assert (stages(), progress(study)["stage"]["disputed"]) == ({None}, 1)
    assert study.admin.get("overview")["queued_for_review"] == 1
    reviewer.answer(review := reviewer.next("review"), "low", fields={"stage": "T1"})
    evidence = reviewer.get(f"/assignments/{review['id']}/evidence")
    assert len(evidence["judged"]) == 3
    reviewer.rule(review, "correct", label="T1")
    assert stages() == {"T1"}


def test_nobody_reviews_their_own_answer_about_a_case_on_another_of_its_slides(lab, folder):
    study = lab.project(test_share=0, fields=[STAGE])
    study.import_rows(
        folder, [row | {"case": "A", "patient": 1} for row in write_cohort(folder, 2)]
    )
    study.run_round(informative=2)
    one, other, third = map(study.member, ("one", "other", "third"), ["reviewer"] * 3)
    one.answer(one.next(), "low", fields={"stage": "T1"})
    one.answer(one.next(), outcome="deferred")
    other.answer(other.next(), "low", fields={"stage": "T2"})
    assert [bool(each.next("review")) for each in (one, other, third)] == [False, False, True]


@on_sqlite_only
def test_a_review_of_the_label_needs_no_other_answer(queued):
    study = queued(1, fields=[NECROSIS | {"required": True}])
    reader, reviewer = study.member("reader"), study.member("reviewer", "reviewer")
    reader.answer(reader.next(), outcome="second_opinion")
    reviewer.answer(review := reviewer.next("review"), "low")
    reviewer.rule(review, "correct", label="low")
    assert study.slide(review)["label"] == "low"


@on_sqlite_only
def test_a_slide_that_is_unsuitable_has_no_answers_and_needs_none(queued):
    study = queued(1, fields=[NECROSIS | {"required": True}, SIZE])
    reader = study.member("reader")
    reader.answer(slide := reader.next(), outcome="unsuitable", comment="Torn", fields={"size": 3})
    assert answers(study, slide) == {"necrosis": "unsuitable", "size": "unsuitable"}


@on_sqlite_only
def test_a_retired_question_takes_late_answers_and_comes_back_with_them(queued):
    study = queued(2, fields=[NECROSIS | {"required": True}, SIZE | {"key": "site"}])
    reader = study.member("reader")
    early = reader.next()
    options = study.admin.get("settings")["options"]
    study.admin.call("PATCH", "options", options | {"fields": options["fields"][1:]})
    reader.answer(early, "low", fields={"necrosis": True, "site": 4})
    reader.answer(reader.next(), "low")
    row = study.slides()[early["slide_id"]]
    assert ("necrosis" in row, row["site_answer"]) == (False, 4)

    other_kind = NECROSIS | {"kind": "number"}
    assert "Choose another key" in study.admin.refusal("POST", "questions", other_kind)[1]
    study.admin.post("questions", **NECROSIS)
    assert answers(study, early)["necrosis"] == "yes"


@on_sqlite_only
@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        (NECROSIS | {"key": "label"}, "already has"),
        (NECROSIS | {"labels": "a,b"}, "the others take none"),
        (STAGE | {"labels": "T1"}, "between 2 and"),
        (SIZE | {"minimum": 2, "maximum": 1}, "above the maximum"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(lab, wanted, cause):
    assert cause in lab.project().admin.refusal("POST", "questions", wanted)[1]
