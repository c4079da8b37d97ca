"""Readers go on while a goal takes a step, and take none themselves."""

import pytest
from sqlalchemy import false, select

from pathal.platform.projects import get_project
from pathal.reports.tables.final import Finisher
from pathal.reports.tables.slides import SlideFilter, slides_table
from pathal.study.goals import stepping
from pathal.study.models.goals import ProjectGoal


@pytest.fixture
def settings(settings):
    settings.heartbeat_seconds = 600  # No upkeep, so every step is the test's own.
    return settings


@pytest.fixture
def meanwhile(monkeypatch):
    """Do something once, after a step has made a decision that `when` accepts."""

    def arrange(when, act):
        decide, waiting = stepping.decide, [act]

        def decide_and_act(*arguments):
            decision = decide(*arguments)
            if waiting and when(decision):
                waiting.pop()(decision)  # This would wait for ever if the project were locked.
            return decision

        monkeypatch.setattr(stepping, "decide", decide_and_act)

    return arrange


def stored(run):
    with run.study.lab.database.transaction() as session:
        return session.scalars(select(ProjectGoal)).one()


def read(run, assignment):
    run.reader.answer(assignment, run.truth[assignment["slide_id"]])
    return assignment["slide_id"]


def test_a_reader_who_runs_out_is_served_with_no_step(finishing):
    run = finishing(30)
    run.set()
    steps = stored(run).writes
    first = run.reader.next()  # The first round has not even begun.
    read(run, first)
    second = run.reader.next()
    assert second["id"] == first["upcoming"]["id"]
    assert len(run.admin.items("queue", reason="spare", state="done")) == 1
    assert stored(run).writes == steps


def test_a_round_that_ends_during_a_step_is_not_launched_again(finishing, meanwhile):
    run = finishing(30)
    run.set()
    read(run, run.reader.next())
    meanwhile(lambda _: True, lambda _: run.study.lab.work())
    run.goal()
    assert [round_["state"] for round_ in run.admin.items("rounds")] == ["done"]


@pytest.mark.on_both_databases
def test_answers_during_a_step_are_news_to_the_next_and_never_asked_for_again(finishing, meanwhile):
    run, answered = finishing(30), []
    run.set()
    run.study.lab.work()
    meanwhile(lambda _: True, lambda _: answered.append(read(run, run.reader.next())))
    assert run.goal()["by_people"] == 0
    assert run.goal()["by_people"] == 1
    assert answered[0] not in {entry["slide_id"] for entry in run.admin.items("queue")}

    steps = stored(run).writes
    assert run.reader.get(f"/slides/{run.reader.next()['slide_id']}/pyramid")
    run.goal()
    assert stored(run).writes == steps  # To look at a slide changes nothing.


@pytest.mark.on_both_databases
def test_a_sample_counts_answers_from_its_instant_and_labels_appear_whole(
    finishing, meanwhile, monkeypatch
):
    run, awaited = finishing(), []
    monkeypatch.setattr(stepping, "ENTRIES_AT_ONCE", 4)
    monkeypatch.setattr(stepping, "LABELS_AT_ONCE", 10)

    def read_a_sampled_slide(decision):
        awaited.extend(str(item["slide_id"]) for item in decision.drawn[1])
        # The draw may take a slide that is in a reader's hands. That one keeps its entry.
        queued = {entry["slide_id"] for entry in run.admin.items("queue")}
        awaited.sort(key=lambda key: key in queued)
        key, other = awaited.pop(0), run.study.member("reader-2")
        run.admin.post("queue", slides=[key], reader="reader-2")
        other.answer(other.next(), run.truth[key])

    # Else the request for a reading would be a change, for which the draw is given up.
    monkeypatch.setattr(stepping, "IS_OTHER_CHANGE", false())
    meanwhile(lambda decision: decision.drawn, read_a_sampled_slide)
    run.set()
    run.read_until("checking")
    goal = run.goal()
    assert (goal["sample_answered"], goal["sample_against"]) == (1, 0)
    assert len(awaited) == goal["sample"]["size"] - 1
    queue = run.admin.items("queue")
    asked = [e["slide_id"] for e in queue if e["reason"] == "sample" or e["slide_id"] in awaited]
    assert sorted(asked) == sorted(awaited)
    run.admin.call("DELETE", "members/reader-2")  # Else their next slide waits for its lease.

    def stop(_):
        raise InterruptedError

    with monkeypatch.context() as patch:
        meanwhile(
            lambda decision: decision.accepted, lambda _: patch.setattr(stepping, "sleep", stop)
        )
        with pytest.raises(InterruptedError):
            run.read_until("met")
    assert (stored(run).met_at, len(run.admin.items("pseudo-labels"))) == (None, 10)
    with run.study.lab.database.transaction() as session:
        project = get_project(session, "study")
        sources = slides_table(session, project, SlideFilter(), Finisher()).query.subquery()
        assert "model" not in session.scalars(select(sources.c.final_source)).all()
    assert len(run.accepted()) == run.goal()["by_model"] == len(run.admin.items("pseudo-labels"))


def test_no_sample_is_staked_on_old_facts_and_a_lone_reader_goes_on_after_a_last_error(
    finishing, meanwhile
):
    run = finishing()
    seeds = []

    def change_the_project(decision):
        seeds.append(decision.drawn[0].seed)
        run.admin.call("PATCH", "options", {"instructions": "Look twice."})

    meanwhile(lambda decision: decision.drawn, change_the_project)
    run.set()
    sample = run.read_until("checking")["sample"]
    assert (sample["attempt"], sample["seed"] == seeds[0]) == (1, False)
    sampled = {entry["slide_id"] for entry in run.admin.items("queue", reason="sample")}
    run.truth = {key: slide["model_label"] for key, slide in run.study.slides().items()}
    steps, spares = stored(run).writes, run.admin.items("queue", reason="spare", state="done")
    while sampled:
        last = run.reader.next()
        sampled.discard(read(run, last))
    while assignment := run.reader.next():
        read(run, assignment)
    assert run.admin.items("queue", reason="spare", state="done") == spares
    [reading] = run.reader.items("readings", slide_id=last["slide_id"])
    run.reader.answer(
        last, "low" if reading["label"] == "high" else "high", supersedes=reading["id"]
    )
    assert run.reader.next()
    assert stored(run).writes == steps
