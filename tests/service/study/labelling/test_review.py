import pytest

PLANTED = {"slide-000.png", "slide-001.png", "slide-002.png"}


def review_truthfully(study, reviewer):
    while assignment := reviewer.next("review"):
        truth = study.truth[study.slide(assignment)["file"]]
        reviewer.answer(assignment, truth)
        reviewer.rule(assignment, "correct", label=truth)


def test_the_evidence_and_the_verdict_wait_for_a_blind_grade(flagged):
    study = flagged(controls_per_flag=0)
    reviewer = study.member("reviewer-1", "reviewer")
    assignment = reviewer.next("review")
    path = f"/assignments/{assignment['id']}"
    assert reviewer.refusal("GET", f"{path}/evidence")[0] == 403
    assert reviewer.refusal("POST", f"{path}/verdict", {"verdict": "confirm"})[0] == 403

    blind_grade = reviewer.answer(assignment, "middle")
    assert blind_grade["blind"]
    assert reviewer.next("review")["awaits_verdict"]
    evidence = reviewer.get(f"{path}/evidence")
    assert evidence["reason"] == "flagged"
    assert evidence["model"]["prediction"] != evidence["label"]
    assert sum(patch["weight"] for patch in evidence["model"]["attention"]) == pytest.approx(1)
    training = evidence["training"]
    assert sum(training["loss_trace"]) > sum(training["typical_loss_trace"]) > 0
    similar = [study.slide(other) for other in evidence["similar"]]
    assert [slide["label"] for slide in similar] == [
        other["label"] for other in evidence["similar"]
    ]
    assert len(similar) == 6
    assert study.slide(assignment)["patient"] not in {slide["patient"] for slide in similar}
    assert study.slide(assignment)["label"] == evidence["label"]
    assert not reviewer.answer(assignment, "low", supersedes=blind_grade["id"])["blind"]


def test_verdicts_correct_the_labels_and_take_effect_in_the_next_round(flagged):
    study = flagged(controls_per_flag=1)
    assert {stay["file"] for stay in study.admin.items("noisy-pool")} == PLANTED
    review_truthfully(study, study.member("reviewer-1", "reviewer"))

    assert all(row["label"] == study.truth[row["file"]] for row in study.admin.items("labels"))
    stays = study.admin.items("noisy-pool", history=True)
    assert {stay["exit_reason"] for stay in stays} == {"reviewed"}
    summary = study.admin.get("review/summary")
    assert (summary["flagged"]["corrected"], summary["controls"]["corrected"]) == (3, 0)
    assert summary["controls"]["reviewed"] == 3
    assert summary["error_rate"]["value"] == pytest.approx(3 / 45)

    study.run_round(noisy=5)
    reviewed = [
        row for row in study.admin.items("rounds/2/slides") if row["standing"] == "reviewed"
    ]
    assert len(reviewed) == 6
    assert all(
        row["target"] == study.truth[row["file"]] and not row["decision"] for row in reviewed
    )


def test_a_verdict_can_be_repeated_and_is_changed_only_by_naming_it(flagged):
    study = flagged()
    reviewer = study.member("reviewer-1", "reviewer")
    assignment = reviewer.next("review")
    before = study.slide(assignment)["label"]
    reviewer.answer(assignment, "middle")
    verdict = reviewer.rule(assignment, "exclude", comment="out of focus")
    assert reviewer.rule(assignment, "exclude", comment="out of focus") == verdict
    assert study.slide(assignment)["label_state"] == "excluded"
    path = f"/assignments/{assignment['id']}/verdict"
    assert reviewer.refusal("POST", path, {"verdict": "confirm"})[0] == 409

    reviewer.rule(assignment, "confirm", supersedes=verdict["id"])
    slide = study.slide(assignment)
    assert (slide["label"], slide["source"]) == (before, "review")
    assert [event["text"] for event in slide["timeline"] if event["kind"] == "verdict"] == [
        "Excluded",
        "Confirmed",
    ]


def disputed(study):
    answers = []
    for name, label in (("reviewer-1", "low"), ("reviewer-2", "high")):
        reader = study.member(name, "reviewer")
        assignment = reader.next()
        answers.append((reader, assignment, reader.answer(assignment, label)))
    return answers


def test_nobody_reviews_their_own_reading_unless_the_project_allows_it(queued):
    study = queued(count=1, readings_per_slide=2)
    (reader, _, _), _ = disputed(study)
    assert reader.next("review") is None
    assert reader.get("review/status")["need_another_reader"] == 1
    study.admin.call("PATCH", "options", {"allow_self_review": True})
    assert reader.next("review")
    assert study.admin.get("settings")["options"]["readings_per_slide"] == 2


def test_a_verdict_on_readings_that_have_since_changed_is_refused(queued):
    study = queued(count=1, readings_per_slide=2)
    (reader, graded, reading), _ = disputed(study)
    judge = study.member("reviewer-3", "reviewer")
    assignment = judge.next("review")
    judge.answer(assignment, "low")
    judged = judge.get(f"/assignments/{assignment['id']}/evidence")["judged"]
    path = f"/assignments/{assignment['id']}/verdict"
    assert "no agreed label" in judge.refusal("POST", path, {"verdict": "confirm"})[1]

    reader.answer(graded, "middle", supersedes=reading["id"])
    verdict = {"verdict": "correct", "label": "low", "judged": judged}
    assert judge.refusal("POST", path, verdict)[0] == 409
    assert len(judge.rule(assignment, "correct", label="low")["judged_reading_ids"]) == 2


def test_the_model_is_shown_only_after_the_answer_and_only_if_the_project_says_so(flagged):
    study = flagged()
    reader = study.member("reader-1")
    assignment = reader.next()
    path = f"/assignments/{assignment['id']}/model"
    reading = reader.answer(assignment, "low")
    assert reader.refusal("GET", path)[0] == 403

    study.admin.call("PATCH", "options", {"show_model_after_answer": True})
    assert reader.refusal("GET", f"/assignments/{assignment['upcoming']['id']}/model")[0] == 403
    assert reader.get(path)["round"] == 1
    assert reading["blind"]
    assert not reader.answer(assignment, "high", supersedes=reading["id"])["blind"]


def test_an_admin_who_grades_is_not_counted_as_blind_to_a_prediction(flagged):
    admin = flagged().admin
    assert not admin.answer(admin.next(), "low")["blind"]


def test_flags_that_nobody_has_reviewed_do_not_move_the_share_of_wrong_labels(flagged):
    study = flagged(controls_per_flag=1)
    reviewer, slides = study.member("reviewer-1", "reviewer"), study.slides()
    rates = []
    while assignment := reviewer.next("review"):
        if study.admin.items("queue", reason="flagged"):
            rates.append(study.admin.get("review/summary")["error_rate"])
        truth = study.truth[slides[assignment["slide_id"]]["file"]]
        reviewer.answer(assignment, truth)
        reviewer.rule(assignment, "correct", label=truth)
    assert set(rates) == {None}
    before = study.admin.get("review/summary")["error_rate"]
    assert study.run_round(informative=0, confident=0, noisy=6)["metrics"]["noisy"] == 6
    assert study.admin.get("review/summary")["error_rate"] == before
    assert before["value"] == pytest.approx(3 / 45)
