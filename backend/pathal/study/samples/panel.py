"""The people who could read a sample's or a study's slides."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import exists, func, literal, select

from pathal.platform.database import Session, in_parts
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Membership, Project, Role
from pathal.platform.projects import Member, find_member
from pathal.study.labelling import queue
from pathal.study.labelling.seats import Seats, has_read
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    Exposure,
    Purpose,
    QueueEntry,
    Reading,
)
from pathal.study.models.questions import Question
from pathal.study.models.slides import Slide


def blind_readers(session: Session, project: Project) -> set[int]:
    """An admin can look up the model's labels, and so cannot check them."""
    members = select(User.id).join(Membership, Membership.user_id == User.id)
    members = members.where(Membership.project_id == project.id, Membership.role != Role.ADMIN)
    return set(session.scalars(members.where(Membership.accepted, User.active, ~User.is_admin)))


def panel(session: Session, project: Project, *, with_admins: bool) -> list[Member]:
    """Most admins never grade, so unasked only those count who have."""
    has_graded = exists().where(Reading.project_id == project.id, Reading.user_id == User.id)
    found = session.execute(select(User, has_graded).where(User.active)).all()
    members = ((find_member(session, user, project), graded) for user, graded in found)
    return [
        each for each, graded in members if each and (with_admins or graded or not each.is_admin)
    ]


def spare_readers(
    session: Session, members: list[Member], question: Question, slide_ids: Sequence[UUID]
) -> Counter[UUID]:
    """For each slide, how many could read it blind, once its other entries have had theirs."""
    with_image = select(Slide.id).where(Slide.has_image)
    readable = [
        each
        for part in in_parts(slide_ids)
        for each in session.scalars(with_image.where(Slide.id.in_(part)))
    ]
    reviewing = [member for member in members if member.role.includes(Role.REVIEWER)]
    readers = Counter(dict.fromkeys(readable, len(members)))
    reviewers = Counter(dict.fromkeys(readable, len(reviewing)))
    for member in members:
        known = [each for each in _known_to(session, member, question) if each in readers]
        readers.subtract(known)
        reviewers.subtract(known if member in reviewing else ())
    if members:
        for entry, seats in _unfilled(
            session, members[0].project, AssignmentState.ANSWERED, AssignmentState.OPEN
        ):
            takers = reviewers if entry.purpose == Purpose.REVIEW else readers
            readers[entry.slide_id] -= min(seats, takers[entry.slide_id])
    return readers


def _known_to(session: Session, member: Member, question: Question) -> set[UUID]:
    user_id = member.user.id
    had = select(Assignment.slide_id).filter_by(user_id=user_id)
    read = had.where(has_read(user_id, Assignment.slide_id, literal(question.id)))
    return set(session.scalars(read.union(select(Exposure.slide_id).filter_by(user_id=user_id))))


def stuck_entries(session: Session, project: Project) -> set[int]:
    """Those of studies that need more readers than the project has left for them."""
    entries = queue.open_entries(project, Purpose.STUDY).with_only_columns(QueueEntry.id)
    able = Counter[int]()
    for member in panel(session, project, with_admins=False):
        seats = Seats(project, queue.GRADING, member.user.id)
        can = seats.is_eligible() | seats.has(AssignmentState.DEFERRED)
        able.update(session.scalars(entries.where(can)))
    needs = _unfilled(session, project, AssignmentState.ANSWERED)
    return {
        each.id for each, seats in needs if each.purpose == Purpose.STUDY and able[each.id] < seats
    }


def _unfilled(
    session: Session, project: Project, *filling: AssignmentState
) -> list[tuple[QueueEntry, int]]:
    """Every open entry, with its seats that no assignment in these states has."""
    filled = select(func.count()).where(
        Assignment.entry_id == QueueEntry.id, Assignment.state.in_(filling)
    )
    entries = queue.open_entries(project, *Purpose).add_columns(filled.scalar_subquery())
    return [(entry, max(entry.answers_needed - had, 0)) for entry, had in session.execute(entries)]
