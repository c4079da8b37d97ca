"""Finding what people are to be told. It looks at what is stored, so no work waits for it."""

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import ColumnElement, SQLColumnExpression, exists, func, select, update

from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.messages import outbox
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import Job, JobState
from pathal.platform.models.messages import Message, Topic, Webhook
from pathal.platform.models.projects import Project, Role
from pathal.platform.projects import Member, roles_of
from pathal.study.labelling import queue
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.labelling import Assignment, Purpose, QueueEntry
from pathal.study.models.rounds import Round

REMINDER_PAUSE = timedelta(days=1)
_TOP_UP_PAUSE = timedelta(hours=1)  # A goal adds to the queue all the time.


def remind_readers(session: Session) -> None:
    """One email for all of a person's projects, unless they have had a slide in the last day."""
    day_ago = now() - REMINDER_PAUSE
    is_due = User.wants_reminders & (User.mailed_at.is_(None) | (User.mailed_at <= day_ago))
    at_work = select(Assignment.user_id).where(Assignment.lease_expires_at > day_ago)
    for user in session.scalars(select(User).where(is_due, User.id.not_in(at_work))).all():
        if not outbox.address_of(session.settings, user):
            continue
        members = (Member(user, *pair) for pair in roles_of(session, user))
        work = {
            each.project.name: _work_for(session, each) for each in members if not each.is_admin
        }
        waiting = {name: counts for name, counts in work.items() if any(counts.values())}
        take_turn = update(User).where(User.id == user.id, is_due).values(mailed_at=now())
        if waiting and session.scalar(take_turn.returning(User.id)):  # Else another server has.
            outbox.write_to(session, user, Topic.REMINDER, facts=waiting)
            session.commit()


def _work_for(session: Session, member: Member) -> dict[str, int]:
    reviews = member.role.includes(Role.REVIEWER)
    return {
        "to_grade": queue.status(session, member, queue.GRADING).available,
        "to_review": queue.status(session, member, queue.REVIEW).available if reviews else 0,
    }


def tell_webhooks(session: Session) -> None:
    hooks = select(Webhook).join(Project).where(Project.archived_at.is_(None))
    for webhook in session.scalars(hooks).all():
        if not any(_news(session, webhook)):
            continue
        # Servers take turns at this row, and the second then finds nothing new.
        own = update(Webhook).filter_by(project_id=webhook.project_id).values(url=Webhook.url)
        if session.scalar(own.returning(Webhook.project_id)):
            for message in list(_news(session, webhook)):
                message.project_id = webhook.project_id
                session.add(message)
        session.commit()


def _news(session: Session, webhook: Webhook) -> Iterator[Message]:
    """What has happened since the webhook was set, and has no message yet."""
    project = webhook.project

    def is_untold(
        topic: Topic, subject: SQLColumnExpression[int], at: SQLColumnExpression[object]
    ) -> ColumnElement[bool]:
        same = Message.topic == topic, Message.subject_id == subject, Message.happened_at == at
        return (at >= webhook.created_at) & ~exists().where(Message.project_id == project.id, *same)

    def ended(state: JobState, topic: Topic) -> tuple[ColumnElement[bool], ...]:
        return Job.project == project, Job.state == state, is_untold(topic, Job.id, Job.finished_at)

    rounds = select(Round.number, Job.id, Job.finished_at).join_from(Round, Job)
    for number, job_id, at in session.execute(
        rounds.where(*ended(JobState.DONE, Topic.ROUND_FINISHED))
    ).all():
        facts = {"round": number}
        yield Message(topic=Topic.ROUND_FINISHED, subject_id=job_id, happened_at=at, facts=facts)
    jobs = select(Job.id, Job.kind, Job.finished_at)  # Not its cause, which may name a file.
    for job_id, kind, at in session.execute(
        jobs.where(*ended(JobState.FAILED, Topic.JOB_FAILED))
    ).all():
        about = {"job": job_id, "kind": kind}
        yield Message(topic=Topic.JOB_FAILED, subject_id=job_id, happened_at=at, facts=about)
    met = select(ProjectGoal).where(is_untold(Topic.GOAL_MET, ProjectGoal.id, ProjectGoal.met_at))
    for goal in session.scalars(met.filter_by(project_id=project.id)).all():
        terms = {"goal": goal.number, **goal.terms.model_dump(mode="json")}
        yield Message(
            topic=Topic.GOAL_MET, subject_id=goal.id, happened_at=goal.met_at, facts=terms
        )
    yield from _new_work(session, project)


def _new_work(session: Session, project: Project) -> Iterator[Message]:
    """Slides were queued since the last such message, and its own are done or it is an hour old."""
    ends = func.min(QueueEntry.id), func.max(QueueEntry.id)
    entries = queue.open_entries(project, *Purpose).with_only_columns(*ends)
    oldest, newest = session.execute(entries).one()
    if newest is None:
        return
    told = select(Message).filter_by(project_id=project.id, topic=Topic.WORK_WAITING)
    last = session.scalar(told.order_by(Message.id.desc()).limit(1))
    if last and last.subject_id:
        is_recent = oldest <= last.subject_id and now() - last.happened_at < _TOP_UP_PAUSE
        if newest <= last.subject_id or is_recent:
            return
    counts = {
        "to_grade": queue.queue_length(session, project, *queue.GRADING),
        "to_review": queue.queue_length(session, project, *queue.REVIEW),
    }
    yield Message(topic=Topic.WORK_WAITING, subject_id=newest, facts=counts)
