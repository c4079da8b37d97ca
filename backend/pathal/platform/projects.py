import shlex
from dataclasses import dataclass

from sqlalchemy import func, select, update

from pathal.core.errors import ArchivedError, ConflictError, ForbiddenError, NotFoundError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Membership, Project, Role

EVERY_PROJECT = select(Project).where(Project.deleted_at.is_(None)).order_by(Project.name)
_COHORT_LOCKS = 2  # Among PostgreSQL's advisory locks.


@dataclass(frozen=True)
class Member:
    """A user at work in a project."""

    user: User
    project: Project
    role: Role

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def require(self, role: Role) -> None:
        if not self.role.includes(role):
            raise ForbiddenError(f"This needs the {role} role in the project.")


def lock(session: Session, project: Project) -> None:
    """Make other writers of this project wait until the transaction ends.

    It takes both of the locks below. An archived project is refused.
    """
    if lock_even_if_archived(session, project):
        refuse_archived(project)


def lock_even_if_archived(session: Session, project: Project) -> bool:
    """Returns whether it is archived."""
    if not session.on_sqlite:
        lock_cohort(session, project)
    return _lock_row(session, project)


def lock_cohort(session: Session, project: Project) -> None:
    """Make every writer wait but readers, for long work that leaves their queue and labels alone.

    SQLite has one writer, so there readers wait too.
    """
    if session.on_sqlite:
        _lock_row(session, project)
    # It comes before the row, or not at all: its holder may be waiting for the row.
    elif session.info.get("locked_row") != (session.get_transaction(), project.id):
        session.flush()
        session.execute(select(func.pg_advisory_xact_lock(_COHORT_LOCKS, project.id)))
        session.expire_all()


def lock_queue(session: Session, project: Project) -> None:
    """For a reader's request, which changes only the queue and the labels."""
    if _lock_row(session, project):
        refuse_archived(project)


def _lock_row(session: Session, project: Project) -> bool:
    """By a write, which works on SQLite too. Returns whether the project is archived."""
    write = update(Project).where(Project.id == project.id).values(name=Project.name)
    archived_at = session.scalar(write.returning(Project.archived_at))
    session.info["locked_row"] = session.get_transaction(), project.id
    session.expire_all()
    return archived_at is not None


def refuse_archived(project: Project) -> None:
    if project.archived_at:
        raise ArchivedError(
            "The project is archived, so nothing in it can change until an admin brings it back.",
            hint=f"Run: pathal project unarchive {shlex.quote(project.name)}",
        )


def require_undeleted(project: Project) -> None:
    """For whoever has waited for its lock."""
    if project.deleted_at:
        raise NotFoundError("The project has been deleted.")


def find_project(session: Session, name: str) -> Project | None:
    return session.scalar(EVERY_PROJECT.where(Project.name == name))


def get_project(session: Session, name: str) -> Project:
    project = find_project(session, name)
    if project is None:
        raise NotFoundError(f"There is no project called '{name}'.")
    return project


def find_member(session: Session, user: User, project: Project) -> Member | None:
    if user.is_admin:
        return Member(user, project, Role.ADMIN)
    membership = session.get(Membership, (project.id, user.id))
    return Member(user, project, membership.role) if membership and membership.accepted else None


def roles_of(session: Session, user: User) -> list[tuple[Project, Role]]:
    """Only its admins see an archived project."""
    members = (find_member(session, user, each) for each in session.scalars(EVERY_PROJECT).all())
    return [
        (member.project, member.role)
        for member in members
        if member and (member.is_admin or not member.project.archived_at)
    ]


def set_role(
    session: Session, actor: User | None, project: Project, user: User, role: Role | None
) -> None:
    """Without a role the user leaves the project. Their readings stay."""
    if user is actor and not user.is_admin and role != Role.ADMIN:
        raise ConflictError("You cannot take away your own admin role. Ask another admin.")
    membership = session.get(Membership, (project.id, user.id))
    before = membership and membership.role
    if role == before:
        return
    if role is None:
        session.delete(membership)
    else:
        session.merge(Membership(project_id=project.id, user_id=user.id, role=role))
    audit_log.record(session, actor, "role.changed", project, user.id, role=role, before=before)
