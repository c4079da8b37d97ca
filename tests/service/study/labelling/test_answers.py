"""An answer counts, or its author is told: after an undo, a withdrawal, a verdict or a removal."""

import pytest

from tests.support.images import write_cohort


def path(assignment, kind="reading"):
    return f"/assignments/{assignment['id']}/{kind}"


def state(study, about):
    slide = study.slide(about)
    return slide["label_state"], slide["label"], slide["source"]


def open_reasons(study):
    return [entry["reason"] for entry in study.admin.items("queue")]


def withdraw_all(study):
    for entry in study.admin.items("queue"):
        study.admin.call("DELETE", f"queue/{entry['id']}")


def read(study, name, label=None, **more):
    reader = study.member(name)
    assignment = reader.next()
    return reader, assignment, reader.answer(assignment, label, **more)


def begin_review(study, name="reviewer-1"):
    reviewer = study.member(name, "reviewer")
    assignment = reviewer.next("review")
    reviewer.answer(assignment, "low")
    reviewer.get(path(assignment, "evidence"))
    return reviewer, assignment


@pytest.fixture
def ruled(queued):
    """One slide, read as low and as high, and ruled to be middle."""
    study = queued(count=1, readings_per_slide=2)
    first = read(study, "reader-1", "low")
    read(study, "reader-2", "high")
    reviewer, review = begin_review(study)
    return study, first, (reviewer, review, reviewer.rule(review, "correct", label="middle"))


def test_a_correction_reopens_a_review_only_if_it_says_something_new_against_it(ruled):
    study, (reader, assignment, reading), (reviewer, review, verdict) = ruled
    for label, comment, reopens in [
        ("low", "A comment on what was judged", False),
        ("middle", None, False),
        ("high", None, True),
        ("middle", None, False),
        ("high", None, True),
    ]:
        reading = reader.answer(assignment, label, comment=comment, supersedes=reading["id"])
        held = ("labelled", "middle", "review")
        assert state(study, assignment) == (("disputed", None, None) if reopens else held)
        assert open_reasons(study) == ["disputed"] * reopens

    assert reviewer.rule(review, "correct", label="middle") == verdict
    assert open_reasons(study) == ["disputed"]
    reviewer.rule(review, "correct", label="middle", supersedes=verdict["id"])
    assert (state(study, assignment), open_reasons(study)) == (held, [])


def test_a_re_read_that_differs_reopens_the_review_for_any_reviewer(ruled):
    study, *_ = ruled
    study.admin.post("queue", slides=["slide-000.png"])
    _, assignment, _ = read(study, "reader-3", "high")
    assert open_reasons(study) == ["disputed"]
    second, review = begin_review(study, "reviewer-2")
    second.rule(review, "correct", label="high")
    assert (state(study, assignment), open_reasons(study)) == (("labelled", "high", "review"), [])


def test_a_changed_imported_label_reopens_the_review(flagged, folder, rows):
    study = flagged(controls_per_flag=0)
    reviewer, review = begin_review(study)
    reviewer.rule(review, "exclude")
    [row] = [row for row in rows if row["file"] == study.slide(review)["file"]]
    study.import_rows(folder, [row], labelled=1)
    assert state(study, review) == ("disputed", None, None)


def test_an_admin_sends_a_verdict_to_another_reviewer_who_can_change_it(ruled):
    study, _, (first, first_review, verdict) = ruled
    for _ in range(2):
        study.admin.post(f"reviews/{verdict['id']}/reopen")
    assert state(study, verdict) == ("labelled", "middle", "review")
    assert open_reasons(study) == ["disputed"]
    assert first.next("review") is None

    second, review = begin_review(study, "reviewer-2")
    changed = second.rule(review, "correct", label="high")
    assert (state(study, verdict), open_reasons(study)) == (("labelled", "high", "review"), [])
    assert study.admin.refusal("POST", f"reviews/{verdict['id']}/reopen")[0] == 409

    stale = {"verdict": "exclude", "supersedes": verdict["id"]}
    problem = first.send("POST", path(first_review, "verdict"), stale).json()
    assert (problem["status"], problem["supersedes"]) == (409, changed["id"])
    first.rule(first_review, "exclude", supersedes=changed["id"])
    assert state(study, verdict)[0] == "excluded"


def test_confirm_means_the_label_that_the_evidence_showed(flagged):
    study = flagged(controls_per_flag=0)
    reviewer, review = begin_review(study)
    shown = study.slide(review)
    withdraw_all(study)
    study.admin.post("queue", slides=[shown["file"]])
    read(study, "reader-1", study.truth[shown["file"]])

    status, detail = reviewer.refusal("POST", path(review, "verdict"), {"verdict": "confirm"})
    assert (status, "changed" in detail) == (409, True)
    label = reviewer.get(path(review, "evidence"))["label"]
    assert reviewer.rule(review, "confirm")["label"] == label != shown["label"]


def test_a_conflict_names_the_answer_that_stands(queued):
    reader, assignment, reading = read(queued(count=1), "reader-1", "low")
    problem = reader.send("POST", path(assignment), {"label": "high"}).json()
    assert (problem["supersedes"], problem["standing"]) == (reading["id"], "low")


def test_a_deferral_ends_when_someone_else_answers(queued):
    study = queued(count=1)
    reader, assignment, deferral = read(study, "reader-1", outcome="deferred")
    assert [row["changeable"] for row in reader.items("readings", changeable=True)] == [True]
    read(study, "reader-2", "low")

    assert reader.items("readings", changeable=True) == []
    for answer in ({"label": "high"}, {"outcome": "withdrawn"}):
        body = answer | {"supersedes": deferral["id"]}
        assert "no longer" in reader.refusal("POST", path(assignment), body)[1]
    assert state(study, assignment) == ("labelled", "low", "readers")


def test_undo_returns_a_slide_whose_entry_was_withdrawn(queued):
    study = queued(count=1, readings_per_slide=2)
    reader, assignment, slip = read(study, "reader-1", "high")
    withdraw_all(study)
    reader.answer(assignment, outcome="withdrawn", supersedes=slip["id"])
    assert reader.next()["id"] == assignment["id"]
    reader.answer(assignment, "low")
    assert (state(study, assignment), open_reasons(study)) == (("labelled", "low", "readers"), [])


def test_a_withdrawn_flag_returns_its_label_to_training(flagged):
    study = flagged()
    withdraw_all(study)
    stays = study.admin.items("noisy-pool", history=True)
    assert [stay["exit_reason"] for stay in stays] == ["return-original"] * 3
    study.run_round(noisy=0)
    assert "pooled" not in {row["standing"] for row in study.admin.items("rounds/2/slides")}


@pytest.mark.parametrize("how", ["removed", "deactivated", "demoted"])
def test_a_lease_ends_with_its_holders_access(queued, lab, how):
    study = queued(count=1)
    read(study, "reader-1", outcome="second_opinion")
    gone, other = study.member("gone", "reviewer"), study.member("other", "reviewer")
    held = gone.next("review")
    assert other.next("review") is None
    if how == "removed":
        study.admin.call("DELETE", "members/gone")
    elif how == "deactivated":
        lab.user("owner").call("PATCH", "/users/gone", {"active": False})
    else:
        study.member("gone", "pathologist")
    assert other.next("review")["slide_id"] == held["slide_id"]


def test_a_second_opinion_does_not_wait_for_the_other_reader(queued):
    study = queued(count=1, readings_per_slide=2)
    reader, assignment, referral = read(study, "reader-1", outcome="second_opinion")
    assert open_reasons(study) == ["disputed"]

    reader.answer(assignment, "low", supersedes=referral["id"])
    assert state(study, assignment)[0] == "unlabelled"
    read(study, "reader-2", "low")
    assert (state(study, assignment), open_reasons(study)) == (("labelled", "low", "readers"), [])


def test_details_that_contradict_the_grade_are_refused(lab, folder):
    study = lab.project(labels="isup", test_share=0)
    study.import_rows(folder, write_cohort(folder, 1))
    study.run_round()
    reader = study.member("reader-1")
    assignment = reader.next()
    for label, fields in [
        ("3+3", {"percent_pattern_4": 30}),
        ("benign", {"percent_pattern_4": 30}),
        ("benign", {"tumour_length_mm": 2}),
        ("3+4", {"percent_pattern_4": 70}),
        ("4+3", {"percent_pattern_4": 30}),
    ]:
        _, detail = reader.refusal("POST", path(assignment), {"label": label, "fields": fields})
        assert "with this grade" in detail
    reader.answer(assignment, "3+3", fields={"percent_pattern_4": 0, "tumour_length_mm": 2})


def test_an_answer_waits_for_its_authors_sign_in(queued):
    study = queued(count=1)
    author, other = study.member("reader-1"), study.member("reader-2")
    assignment = author.next()
    signed = {"X-Author": str(author.get("/me")["id"])}
    assert other.send("POST", path(assignment), {"label": "low"}, signed).status_code == 401
    assert author.send("POST", path(assignment), {"label": "low"}, signed).status_code == 200
