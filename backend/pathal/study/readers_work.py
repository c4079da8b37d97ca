"""Handing out slides and taking answers, with all that follows for rounds, samples and goals."""

from collections.abc import Sequence
from functools import partial

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member
from pathal.study.goals.reserve import draw_on_reserve
from pathal.study.goals.service import present_goal
from pathal.study.labelling import answers, requests
from pathal.study.labelling.queue import LEASED_AT_ONCE
from pathal.study.labelling.schemas import NextSlide
from pathal.study.models.labelling import Purpose, QueueEntry
from pathal.study.rounds.next_round import launch_if_queue_is_finished
from pathal.study.samples.spot_check import ask_for_second_look


def next_slide(session: Session, member: Member, purposes: Sequence[Purpose]) -> NextSlide | None:
    """A goal's reserve makes up for what the queue lacks."""
    found = answers.next_slide(session, member, purposes)
    if (found and found.upcoming) or Purpose.GRADING not in purposes:
        return found
    goal = present_goal(session, member.project)
    if goal and draw_on_reserve(session, goal, member.user.id, LEASED_AT_ONCE - bool(found)):
        return answers.next_slide(session, member, purposes)
    return found


def when_closed(session: Session, project: Project, entry: QueueEntry) -> None:
    ask_for_second_look(session, project, entry)
    if present_goal(session, project) is None:  # A goal launches its own rounds.
        launch_if_queue_is_finished(session, project, entry)


record_answer = partial(answers.record_answer, when_closed=when_closed)
withdraw_entry = partial(requests.withdraw_entry, when_closed=when_closed)
