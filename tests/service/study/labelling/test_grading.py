from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import update

from pathal.platform.columns import now
from pathal.study.models.labelling import Assignment


def expire_leases(database):
    with database.transaction() as session:
        session.execute(update(Assignment).values(lease_expires_at=now() - timedelta(seconds=1)))


def reading_path(assignment):
    return f"/assignments/{assignment['id']}/reading"


def test_a_reader_keeps_their_slide_and_then_gets_the_one_fetched_ahead(queued):
    reader = queued().member("reader-1")
    first = reader.next()
    assert reader.next()["id"] == first["id"]
    reader.answer(first, "low")
    assert reader.next()["id"] == first["upcoming"]["id"]


@pytest.mark.on_both_databases
def test_readers_who_ask_at_once_never_share_a_slide(queued):
    study = queued(count=24)
    readers = [study.member(f"reader-{number}") for number in range(6)]
    with ThreadPoolExecutor(len(readers)) as pool:
        read = [slide for slides in pool.map(study.grade_queue, readers) for slide in slides]
    assert sorted(read) == sorted(study.slides())


@pytest.mark.on_both_databases
def test_a_repeated_answer_is_stored_once_and_a_different_one_must_supersede(queued):
    study = queued()
    reader = study.member("reader-1")
    assignment = reader.next()
    with ThreadPoolExecutor(4) as pool:
        [reading_id] = {
            each["id"] for each in pool.map(reader.answer, [assignment] * 4, ["low"] * 4)
        }

    status, detail = reader.refusal("POST", reading_path(assignment), {"label": "high"})
    assert (status, "supersedes" in detail) == (409, True)
    correction = reader.answer(assignment, "high", supersedes=reading_id)
    assert reader.answer(assignment, "high", supersedes=reading_id) == correction

    history = [(row["label"], row["superseded"]) for row in reader.items("readings")]
    assert history == [("high", False), ("low", True)]
    assert study.slide(assignment)["label"] == "high"


def test_undo_takes_the_label_back_and_returns_the_slide(queued):
    study = queued()
    reader = study.member("reader-1")
    assignment = reader.next()
    slip = reader.answer(assignment, "high")
    reader.next()
    reader.answer(assignment, outcome="withdrawn", supersedes=slip["id"])
    assert study.slide(assignment)["label"] is None
    assert reader.next()["id"] == assignment["id"]
    reader.answer(assignment, "low")
    assert study.slide(assignment)["label"] == "low"


def test_an_expired_lease_frees_the_slide_and_a_late_answer_is_kept(queued, database):
    study = queued(count=1)
    slow, other = study.member("reader-1"), study.member("reader-2")
    held = slow.next()
    assert other.next() is None
    assert other.get("queue/status")["with_other_readers"] == 1

    expire_leases(database)
    taken = other.next()
    assert taken["slide_id"] == held["slide_id"]
    assert slow.next() is None
    assert slow.refusal("POST", f"/assignments/{held['id']}/lease")[0] == 409
    other.answer(taken, "low")
    slow.answer(held, "high")
    assert study.slide(held)["label_state"] == "disputed"


def test_a_deferred_slide_goes_to_others_and_does_not_count_as_done(queued):
    study = queued(count=1)
    first, second = study.member("reader-1"), study.member("reader-2")
    assignment = first.next()
    deferral = first.answer(assignment, outcome="deferred")
    assert first.next() is None
    assert first.get("queue/status") == {
        "available": 0,
        "with_other_readers": 0,
        "deferred_by_you": 1,
        "need_another_reader": 0,
    }
    assert second.get("queue/status")["available"] == 1
    first.answer(assignment, "low", supersedes=deferral["id"])
    assert second.next() is None


@pytest.mark.parametrize(
    ("outcome", "state"),
    [("unsuitable", "unsuitable"), ("atypical", "atypical"), ("second_opinion", "disputed")],
)
def test_other_outcomes_never_become_labels(queued, outcome, state):
    study = queued(count=1)
    reader = study.member("reader-1")
    assignment = reader.next()
    reader.answer(assignment, outcome=outcome, comment="folded")
    slide = study.slide(assignment)
    assert (slide["label"], slide["label_state"]) == (None, state)
    assert study.admin.items("labels") == []
    assert study.admin.get("overview")["queued_for_review"] == (state == "disputed")


def test_two_blind_readings_go_to_two_readers_and_a_disagreement_to_review(queued):
    study = queued(count=2, readings_per_slide=2)
    first, second, third = (study.member(f"reader-{number}") for number in (1, 2, 3))
    study.grade_queue(first)
    assert first.get("queue/status")["need_another_reader"] == 2
    assert study.admin.items("labels") == []

    agreed = second.next()
    assert third.next() is None
    second.answer(agreed, study.truth[study.slide(agreed)["file"]])
    disputed = second.next()
    reading = second.answer(disputed, "high")
    assert study.slide(agreed)["source"] == "readers"
    assert study.slide(disputed)["label_state"] == "disputed"
    assert [entry["reason"] for entry in study.admin.items("queue")] == ["disputed"]

    second.answer(disputed, study.truth[study.slide(disputed)["file"]], supersedes=reading["id"])
    assert study.admin.items("queue") == []
    # The correction mends the label, but agreement is about what they said first.
    agreement = study.admin.get("readers")["agreement"]
    assert (agreement["pairs"], agreement["exact"]) == (2, 0.5)


def test_only_the_double_read_share_is_read_twice(queued):
    study = queued(count=30, double_read_share=0.4)
    assert len(study.grade_queue(study.member("reader-1"))) == 30
    twice = study.grade_queue(study.member("reader-2"))
    assert 5 < len(twice) < 20
    assert study.member("reader-3").next() is None
    readers = study.admin.get("readers")
    assert (readers["agreement"]["pairs"], readers["agreement"]["kappa"]) == (len(twice), 1)
    assert [row["graded"] for row in readers["progress"]] == [30, len(twice)]


def test_isup_readers_agree_on_the_grade_group(lab, folder, rows):
    study = lab.project(labels="isup", test_share=0, readings_per_slide=2)
    study.import_rows(folder, rows[:1])
    study.run_round()
    for name, score in (("reader-1", "4+4"), ("reader-2", "3+5")):
        reader = study.member(name)
        assignment = reader.next()
        reading = reader.answer(assignment, score, fields={"percent_pattern_4": 40})
        assert (reading["label"], reading["gleason"]) == ("4", score)
    slide = study.slide(assignment)
    assert (slide["label"], slide["gleason"]) == ("4", None)


def test_a_bad_answer_is_refused_with_its_cause_and_stores_nothing(queued):
    field = {"key": "size", "title": "Size", "kind": "number", "maximum": 10}
    study = queued(fields=[field])
    reader = study.member("reader-1")
    path = reading_path(reader.next())
    for body, cause in [
        ({}, "give a label"),
        ({"label": "severe"}, "low, middle, high"),
        ({"label": "low", "outcome": "deferred"}, "takes no label"),
        ({"outcome": "unsuitable"}, "why"),
        ({"outcome": "withdrawn"}, "no reading"),
        ({"label": "low", "fields": {"size": 11}}, "above 10"),
        ({"label": "low", "fields": {"size": True}}, "takes a number"),
        ({"label": "low", "fields": {"colour": "red"}}, "no field"),
        ({"label": "low", "comment": "a\0b"}, "comment"),
        ({"label": "low", "lable": "low"}, "lable"),
        ({"label": "low", "slide_id": str(uuid4())}, "another slide"),
    ]:
        assert cause in reader.refusal("POST", path, body)[1]
    assert study.member("reader-2").refusal("POST", path, {"label": "low"})[0] == 404
    assert study.admin.items("readings") == []


def test_a_re_read_goes_to_someone_else_and_can_be_withdrawn(queued):
    study = queued(count=2)
    first = study.member("reader-1")
    study.grade_queue(first)
    assert "nowhere.png" in study.admin.refusal("POST", "queue", {"slides": ["nowhere.png"]})[1]
    assert study.admin.post("queue", slides=["slide-000.png"])["queued"] == 1
    assert study.admin.post("queue", slides=["slide-000.png"])["already_queued"] == 1
    assert first.next() is None
    assert len(study.admin.items("labels")) == 2

    [entry] = study.admin.items("queue")
    study.admin.call("DELETE", f"queue/{entry['id']}")
    assert study.member("reader-2").next() is None


def test_the_last_answer_launches_the_next_round_if_the_project_says_so(queued):
    study = queued(count=3, launch_next_round=True)
    study.grade_queue(study.member("reader-1"))
    assert [each["state"] for each in study.admin.items("rounds")] == ["done", "queued"]
