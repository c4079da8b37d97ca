"""Handing out slides and taking answers, with all that follows for rounds, samples and goals."""

from collections.abc import Sequence
from functools import partial

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member
from pathal.study.goals.pacing import spare_slides_due
from pathal.study.goals.service import catch_up, present_goal
from pathal.study.goals.steering import advance
from pathal.study.labelling import answers, requests
from pathal.study.labelling.schemas import NextSlide
from pathal.study.models.labelling import Purpose, QueueEntry
from pathal.study.rounds.next_round import launch_if_queue_is_finished
from pathal.study.samples.spot_check import ask_for_second_look


def next_slide(session: Session, member: Member, purposes: Sequence[Purpose]) -> NextSlide | None:
    goal = catch_up(session, member.project)
    found = answers.next_slide(session, member, purposes)
    would_wait = found is None and Purpose.GRADING in purposes
    if goal and would_wait and (spare := spare_slides_due(session, goal, member.user.id)):
        advance(session, goal, spare)
        return answers.next_slide(session, member, purposes)
    return found


def when_closed(session: Session, project: Project, entry: QueueEntry) -> None:
    ask_for_second_look(session, project, entry)
    if present_goal(session, project) is None:  # A goal launches its own rounds.
        launch_if_queue_is_finished(session, project, entry)


record_answer = partial(answers.record_answer, when_closed=when_closed)
withdraw_entry = partial(requests.withdraw_entry, when_closed=when_closed)
