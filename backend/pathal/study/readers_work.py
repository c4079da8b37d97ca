"""Handing out slides and taking answers, with all that follows for rounds, samples and goals."""

from collections.abc import Sequence
from functools import partial

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member
from pathal.study.goals.service import catch_up, present_goal
from pathal.study.labelling import answers, requests
from pathal.study.labelling.schemas import NextSlide
from pathal.study.models.labelling import Purpose, QueueEntry
from pathal.study.rounds.next_round import launch_if_queue_is_finished
from pathal.study.samples.spot_check import ask_for_second_look

# A step may only launch a round, or be someone else's, or have its slides taken by other readers.
_MOST_STEPS = 5


def next_slide(session: Session, member: Member, purposes: Sequence[Purpose]) -> NextSlide | None:
    """Only a reader who would get no slide waits for a goal's next step. Else upkeep takes it."""
    found = answers.next_slide(session, member, purposes)
    if found or Purpose.GRADING not in purposes or not present_goal(session, member.project):
        return found
    for _ in range(_MOST_STEPS):
        was_due = catch_up(session, member.project, for_reader=member.user)
        if (found := answers.next_slide(session, member, purposes)) or not was_due:
            break
    return found


def when_closed(session: Session, project: Project, entry: QueueEntry) -> None:
    ask_for_second_look(session, project, entry)
    if present_goal(session, project) is None:  # A goal launches its own rounds.
        launch_if_queue_is_finished(session, project, entry)


record_answer = partial(answers.record_answer, when_closed=when_closed)
withdraw_entry = partial(requests.withdraw_entry, when_closed=when_closed)
