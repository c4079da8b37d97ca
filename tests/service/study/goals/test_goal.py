from datetime import timedelta

import pytest

from pathal.platform.columns import now
from pathal.study.goals import pacing, reserve, service
from tests.support.commands import run_command, run_plain_command


@pytest.mark.on_both_databases
def test_a_goal_runs_the_study_to_a_final_label_on_every_slide(finishing, settings, tmp_path):
    run = finishing(test_share=0.1)
    study, admin = run.study, run.admin
    assert admin.refusal("GET", "goal")[0] == 404
    assert admin.get("outlook")["next_step"]["code"] == "goal"
    assert run.set()["number"] == run.set()["number"] == 1

    goal = run.read_until("checking")
    sampled = {entry["slide_id"] for entry in admin.items("queue", reason="sample")}
    assert len(sampled) == goal["sample"]["size"] > 0
    assert goal["readings_left"]["low"] >= len(sampled)
    assert goal["hours_left"]["low"] == pytest.approx(goal["readings_left"]["low"] * 9 / 3600)
    assert (goal["bound"], goal["sentence"], run.accepted()) == (None, None, set())
    while assignment := admin.next():  # An admin could look the model's label up.
        assert assignment["slide_id"] not in sampled
        admin.answer(assignment, run.truth[assignment["slide_id"]])

    goal = run.read_until("met")
    slides = study.slides()
    assert {key: slide["final_label"] for key, slide in slides.items()} == run.truth
    assert len(run.accepted()) == goal["by_model"] > 30
    assert goal["bound"] <= 0.15
    assert goal["readings"] == len(admin.items("labels")) == 90 - goal["by_model"]
    assert {s["final_source"] for s in slides.values() if s["split"] == "test"} == {"readers"}
    logged = admin.items("pseudo-labels")
    assert {(row["slide_id"], row["goal"]) for row in logged} == {
        (key, 1) for key in run.accepted()
    }
    assert (run.reader.next(), admin.get("outlook")["next_step"]["code"]) == (None, "download")

    report = admin.send("GET", "report").text
    assert "at most 15% of the 90 final labels differ from a blind reading" in report
    assert str(goal["sample"]["seed"]) in report
    assert all(each["low"] <= 1 / 3 <= each["high"] for each in goal["class_shares"])
    assert goal["sentence"] in run_plain_command(settings, "goal", "study")

    # An erasure takes no answer out of the sample, and a round by hand leaves the labels alone.
    study.erase(slides[min(sampled)]["patient"])
    study.run_round(informative=0, confident=5)
    after = run.read_until("met")
    assert (after["slides"], after["sample"], after["sample_against"]) == (87, goal["sample"], 0)
    assert len(run.accepted()) == after["by_model"]

    accepted = run.accepted()
    assert run_command(settings, "goal", "study", "--end")["state"] == "ended"
    assert not any(row["goal"] for row in admin.items("pseudo-labels"))
    out = tmp_path / "final.json"
    run_command(settings, "export", "study", "--table", "final", "--goal", 1, "--out", out)
    assert out.read_text().count('"model"') == len(accepted)
    assert {slide["model_round"] for slide in admin.items("slides", round=2)} == {2}


def test_later_changes_keep_the_bound_or_reopen_the_goal(finishing):
    run = finishing()
    admin = run.admin
    run.set()
    sample = run.read_until("met")["sample"]

    low = admin.get("/projects/study")["first_question"]["classes"][0]
    admin.call("PATCH", f"classes/{low['id']}", {"name": "lowest"})
    assert run.goal()["state"] == "met"
    finals = {slide["final_label"] for slide in run.study.slides().values()}
    assert finals == {"lowest", "middle", "high"}

    run.add_slides(3)
    assert (run.goal()["state"], run.accepted()) == ("checking", set())
    goal = run.read_until("met")
    assert (goal["slides"], goal["sample"]) == (93, sample)

    # A correction cannot undo an error, but it can show one.
    sampled = {entry["slide_id"] for entry in admin.items("queue", reason="sample", state="done")}
    for reading in run.reader.items("readings"):
        if reading["slide_id"] in sampled:
            wrong = "middle" if run.truth[reading["slide_id"]] == "high" else "high"
            run.reader.answer({"id": reading["assignment_id"]}, wrong, supersedes=reading["id"])
    assert run.goal()["state"] != "met"
    assert admin.get("audit", action="goal.reopened")["total"] == 2


def test_a_new_class_calls_for_a_new_sample(finishing):
    run = finishing()
    run.set()
    run.read_until("checking")
    run.admin.post("questions/label/classes", name="highest")
    assert (run.goal()["state"], run.admin.items("queue", reason="sample")) == ("learning", [])
    assert run.read_until("met")["sample"]["attempt"] == 2


def test_only_first_answers_speak_for_the_model(finishing):
    run = finishing()
    run.set()
    size = run.read_until("checking")["sample"]["size"]
    sampled = {entry["slide_id"] for entry in run.admin.items("queue", reason="sample")}
    others = run.study.member("reader-2")
    deferred = False
    while len(sampled) > size - 3:
        assignment = others.next()
        truth = run.truth[key := assignment["slide_id"]]
        if key not in sampled:
            others.answer(assignment, truth)
            continue
        sampled.remove(key)
        if not deferred:
            deferred = others.answer(assignment, outcome="deferred")
        elif len(sampled) % 2:
            others.answer(assignment, outcome="unsuitable", comment="Folded")
        else:
            first = others.answer(assignment, "middle" if truth == "low" else "low")
            others.answer(assignment, truth, supersedes=first["id"])
    goal = run.goal()
    assert (goal["sample_answered"], goal["sample_against"]) == (2, 2)


def test_readers_go_on_while_a_round_is_late_and_a_cancelled_one_is_made_up_for(
    finishing, monkeypatch
):
    run = finishing(60)
    admin = run.admin
    run.set(error="missed")
    assert run.set()["number"] == 2
    assert [round_["state"] for round_ in admin.items("rounds")] == ["cancelled", "queued"]

    def later(seconds):
        for module in (pacing, reserve, service):
            monkeypatch.setattr(module, "now", lambda: now() + timedelta(seconds=seconds))

    def read_all():
        count = 0
        while assignment := run.reader.next():
            count += bool(run.reader.answer(assignment, run.truth[assignment["slide_id"]]))
        return count

    assert 0 < read_all() < 10  # Nobody reads that quickly.
    admin.post("rounds/2/cancel")
    assert (run.goal()["state"], len(admin.items("rounds"))) == ("learning", 2)
    later(45)
    assert read_all() >= 10
    run.goal()
    assert admin.items("rounds")[-1]["state"] == "queued"

    admin.post("rounds", informative=4)  # The goal's round gives way.
    assert [round_["state"] for round_ in admin.items("rounds")[2:]] == ["cancelled", "queued"]
    admin.call("DELETE", "goal")
    assert admin.items("rounds")[-1]["state"] == "queued"


def test_the_readings_to_go_leave_out_those_in_hand_and_disputes(queued):
    study = queued(4, readings_per_slide=2)
    one, other = study.member("one"), study.member("other")
    for _ in range(3):
        one.answer(one.next(), "low")
    other.answer(other.next(), "high")
    goal = study.admin.call("PUT", "goal", {"max_error": 0.1})
    assert goal["readings_left"]["high"] == 2 * goal["slides"] - 4
