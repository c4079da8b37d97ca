"""Handing out slides and taking answers, with all that follows for rounds, samples and goals."""

from collections.abc import Sequence
from functools import partial

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member, lock_queue
from pathal.study.goals.reserve import draw_on_reserve
from pathal.study.goals.service import present_goal
from pathal.study.labelling import answers, queue, requests
from pathal.study.labelling.schemas import NextSlide
from pathal.study.models.labelling import Purpose, QueueEntry
from pathal.study.rounds.next_round import launch_if_queue_is_finished
from pathal.study.samples.spot_check import ask_for_second_look


def next_slide(session: Session, member: Member, purposes: Sequence[Purpose]) -> NextSlide | None:
    """A goal's reserve makes up for what the queue lacks."""
    lock_queue(session, member.project)
    leased = queue.lease(session, member, purposes)
    if (lacking := queue.LEASED_AT_ONCE - len(leased)) and Purpose.GRADING in purposes:
        goal = present_goal(session, member.project)
        if goal and draw_on_reserve(session, goal, member.user.id, lacking):
            leased = queue.lease(session, member, purposes)
    return answers.describe_lease(session, member, leased) if leased else None


def when_closed(session: Session, project: Project, entry: QueueEntry) -> None:
    ask_for_second_look(session, project, entry)
    if present_goal(session, project) is None:  # A goal launches its own rounds.
        launch_if_queue_is_finished(session, project, entry)


record_answer = partial(answers.record_answer, when_closed=when_closed)
withdraw_entry = partial(requests.withdraw_entry, when_closed=when_closed)
