"""A reader who is often wrong: seeing it, setting their answers aside, and naming other readers."""

from datetime import timedelta

import pytest
from scipy.stats import binomtest
from sqlalchemy import update

from pathal.platform.columns import now
from pathal.study.models.labelling import Assignment

WRONG = {"low": "high", "middle": "high", "high": "low"}


def grade(study, reader, wrong=()):
    """Wrongly for the files in `wrong`. Returns the assignments, by file."""
    slides, done = study.slides(), {}
    while assignment := reader.next():
        file = slides[assignment["slide_id"]]["file"]
        reader.answer(assignment, WRONG[study.truth[file]] if file in wrong else study.truth[file])
        done[file] = assignment
    return done


def review(study, reviewer, count):
    for _ in range(count):
        assignment = reviewer.next("review")
        truth = study.truth[study.slide(assignment)["file"]]
        reviewer.answer(assignment, truth)
        reviewer.rule(assignment, "correct", label=truth)


def labels(study):
    return {file: slide["label"] or slide["label_state"] for file, slide in study.by_file().items()}


def test_overturned_shares_say_what_they_are_of_and_wait_for_verdicts(queued):
    study = queued(9, double_read_share=1)
    careless, reviewer = study.member("careless"), study.member("reviewer", "reviewer")
    wrong = [file for file, label in study.truth.items() if label == "low"]
    assignments = grade(study, careless, wrong)
    grade(study, study.member("careful"))

    def records():
        return {each["name"]: each for each in study.admin.items("readers/overturned")}

    def interval(count, of):
        return pytest.approx(binomtest(count, of).proportion_ci(method="wilson"), abs=1e-4)

    assert records()["careless"]["of_reviewed"] is None
    review(study, reviewer, 1)
    share = records()["careless"]["of_double_read"]
    assert (share["overturned"], share["unsettled"], share["value"]) == (1, 2, None)
    assert (share["low"], share["high"]) == (
        pytest.approx(binomtest(1, 9).proportion_ci(method="wilson").low, abs=1e-4),
        pytest.approx(binomtest(3, 9).proportion_ci(method="wilson").high, abs=1e-4),
    )

    review(study, reviewer, 2)
    [first] = careless.items("readings", slide_id=assignments[wrong[0]]["slide_id"])
    careless.answer(assignments[wrong[0]], "low", supersedes=first["id"])  # That hides nothing.
    found = records()
    share = found["careless"]["of_double_read"]
    assert (share["value"], (share["low"], share["high"])) == (3 / 9, interval(3, 9))
    assert found["careless"]["of_reviewed"]["value"] == 1
    [confusion] = found["careless"]["confusions"]
    assert (confusion["said"], confusion["ruled"], confusion["share"]["of"]) == ("high", "low", 3)
    assert found["careful"]["of_double_read"]["value"] == 0
    assert found["careful"]["confusions"] == []
    assert "reviewer" not in found

    study.admin.call("PUT", "readers/careless/set-aside")  # Which reopens only the agreed slides.
    for name, record in records().items():
        assert record["of_double_read"] == found[name]["of_double_read"]


def test_answers_that_are_set_aside_are_given_again_by_others_and_can_come_back(queued):
    study = queued(4)
    careless, careful = study.member("careless"), study.member("careful")
    assignments = grade(study, careless, wrong=study.truth)
    before, path = labels(study), "readers/careless/set-aside"

    assert study.admin.call("PUT", path) == {"readings": 4, "queued": 4}
    assert study.admin.call("PUT", path) == {"readings": 0, "queued": 0}
    assert set(labels(study).values()) == {"unlabelled"}
    assert all(row["set_aside"] for row in study.admin.items("readings"))
    assert careless.next() is None
    [reading, *_] = careless.items("readings")
    assert not reading["changeable"]
    correction = {"label": "middle", "supersedes": reading["id"]}
    address = f"/assignments/{reading['assignment_id']}/reading"
    assert "set this answer aside" in careless.refusal("POST", address, correction)[1]
    assert study.admin.call("DELETE", path) == {"readings": len(assignments)}
    assert (labels(study), study.admin.items("queue")) == (before, [])

    study.admin.call("PUT", path)
    again = careful.next()
    file = study.slide(again)["file"]
    careful.answer(again, study.truth[file])
    assert labels(study)[file] == study.truth[file]
    study.admin.call("DELETE", path)
    assert labels(study) == before | {file: "disputed"}
    assert careful.next() is None

    review(study, study.member("reviewer", "reviewer"), 1)
    assert study.admin.call("PUT", path) == {"readings": 4, "queued": 3}
    grade(study, careful)
    assert labels(study) == study.truth


def test_a_slide_that_needs_two_readings_gets_two_that_count(queued):
    study = queued(3, readings_per_slide=2)
    first, *_ = study.truth
    grade(study, study.member("careless"), wrong=[first])
    grade(study, study.member("second"))
    study.admin.call("PUT", "readers/careless/set-aside")
    assert set(labels(study).values()) == {"unlabelled"}
    assert study.admin.items("queue", purpose="review") == []
    assert len(grade(study, study.member("third"))) == 3
    assert labels(study) == study.truth


def test_a_slide_is_kept_for_its_reader_until_they_defer_it_or_leave(queued, lab):
    study = queued(6)
    named, other = study.member("named"), study.member("other")
    held = study.slide(other.next())["file"]
    files = [held, *sorted(set(study.truth) - {held})[:2]]
    given = study.admin.post("queue", slides=files, reader="named")
    assert given == {"queued": 0, "already_queued": 3, "already_read": 0}
    assert len(study.admin.items("queue", search="named")) == 3
    assert set(grade(study, other)).isdisjoint(files)
    assert other.get("queue/status")["with_other_readers"] == 3

    named.answer(named.next(), outcome="deferred")
    with lab.database.transaction() as session:
        session.execute(update(Assignment).values(lease_expires_at=now() - timedelta(hours=1)))
    assert len(grade(study, other)) == 1
    study.admin.call("DELETE", "members/named")
    assert [entry["reader"] for entry in study.admin.items("queue")] == [None, None]
    assert len(grade(study, other)) == 2
    for name in ("named", "nobody"):
        assert study.admin.refusal("POST", "queue", {"slides": files, "reader": name})[0] == 404


def test_a_named_reader_comes_first_to_their_slides_and_leaves_the_other_seats(queued):
    study = queued(3)
    first, named = study.member("first"), study.member("named")
    one, *rest = grade(study, first)
    assert study.admin.post("queue", slides=[one], reader="first")["already_read"] == 1
    study.admin.post("queue", slides=rest)
    study.admin.post("queue", slides=[one], readings=2, reader="named")
    [entry] = study.admin.items("queue", search="named")
    address = f"queue/{entry['id']}/reader"
    assert "had this slide" in study.admin.refusal("PUT", address, {"reader": "first"})[1]
    assert named.next()["slide_id"] == entry["slide_id"]
    assert one in grade(study, study.member("second"), wrong=[one])
    assert one in grade(study, named)

    [dispute] = study.admin.items("queue", purpose="review")
    address = f"queue/{dispute['id']}/reader"
    assert "not a reviewer" in study.admin.refusal("PUT", address, {"reader": "second"})[1]
    _, other = (study.member(name, "reviewer") for name in ("expert", "other"))
    study.admin.call("PUT", address, {"reader": "expert"})
    assert other.next("review") is None
    study.admin.call("PUT", address, {"reader": None})
    assert other.next("review")


def test_a_reader_study_is_refused_unless_its_readers_can_finish_it(queued):
    study = queued(24)
    first, second = study.member("first"), study.member("second")
    grade(study, first)
    study.run_round(informative=0, noisy=0)
    design = {"slides_per_group": 4}
    assert "has 2" in study.admin.refusal("POST", "reader-studies", {"readers": 3})[1]
    assert "only 0 of 4 easy" in study.admin.refusal("POST", "reader-studies", design)[1]
    assert study.admin.items("queue") == []

    study.admin.post("reader-studies", admins_read=True, **design)
    assert grade(study, first) == {}
    for reader in (second, study.admin):
        grade(study, reader)
    [result] = study.admin.items("reader-studies")
    assert all(group["finished"] == group["slides"] for group in result["groups"])
    easy = result["groups"][0]
    assert (easy["all_readers"]["pairs"], easy["all_readers"]["exact"]) == (4, 1)
    assert (easy["all_with_label"]["pairs"], easy["not_blind"]) == (8, 4)
    assert [each["reader"] for each in easy["with_label"]] == ["admin", "second"]


def test_a_reader_study_says_when_its_readers_have_left_and_can_be_stopped(flagged):
    study = flagged()
    for name in ("first", "second"):
        study.member(name)
    started = study.admin.post("reader-studies", slides_per_group=2)
    assert started["groups"][0]["stuck"] == 0
    study.admin.call("DELETE", "members/second")
    assert study.admin.items("reader-studies")[0]["groups"][0]["stuck"] == 2
    study.admin.post(f"reader-studies/{started['id']}/stop")
    assert study.admin.items("queue", purpose="study") == []
