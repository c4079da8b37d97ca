import re
from dataclasses import dataclass

from sqlalchemy import func, select, update

from pathal.accounts.models import User
from pathal.audit import service as audit
from pathal.database import Session
from pathal.encoders.spec import EncodingSpec
from pathal.errors import ConflictError, ForbiddenError, NotFoundError, PathalError
from pathal.labels import LabelScheme
from pathal.projects.models import Membership, Project, Role
from pathal.projects.options import ISUP_FIELDS, ProjectOptions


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

    Everything that decides from the queue or the labels takes this first. It is a write, so that
    it works alike on SQLite, which has no row locks.
    """
    session.execute(update(Project).where(Project.id == project.id).values(name=Project.name))
    session.expire_all()


def get_project(session: Session, name: str) -> Project:
    project = session.scalar(select(Project).where(Project.name == name))
    if project is None:
        raise NotFoundError(f"There is no project called '{name}'.")
    return project


def create_project(
    session: Session,
    actor: User | None,
    name: str,
    scheme: LabelScheme,
    options: ProjectOptions,
    encoding: EncodingSpec,
) -> Project:
    if not re.fullmatch(r"\w[\w .-]{0,62}(?<! )", name):
        raise PathalError("A project name has 1 to 63 letters, digits, spaces and . - _")
    session.lock_server()
    if session.scalar(select(Project.id).where(func.lower(Project.name) == func.lower(name))):
        raise ConflictError(f"There is already a project called '{name}'.")
    if scheme.kind == "isup" and "fields" not in options.model_fields_set:
        options = options.model_copy(update={"fields": ISUP_FIELDS})
    project = Project(name=name, scheme=scheme, options=options, encoding=encoding)
    session.add(project)
    session.flush()
    audit.record(session, actor, "project.created", project, options=options.model_dump())
    return project


def change_options(
    session: Session, actor: User | None, project: Project, changes: ProjectOptions
) -> None:
    """Apply only the options that were given."""
    lock(session, project)
    given = {name: getattr(changes, name) for name in changes.model_fields_set}
    project.options = project.options.model_copy(update=given)
    audit.record(
        session, actor, "project.changed", project, options=changes.model_dump(exclude_unset=True)
    )


def find_member(session: Session, user: User, project: Project) -> Member | None:
    if user.is_admin:
        return Member(user, project, Role.ADMIN)
    membership = session.get(Membership, (project.id, user.id))
    return Member(user, project, membership.role) if membership and membership.accepted else None


def roles_of(session: Session, user: User) -> list[tuple[Project, Role]]:
    projects = session.scalars(select(Project).order_by(Project.name))
    members = (find_member(session, user, project) for project in projects.all())
    return [(member.project, member.role) for member in members if member]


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
    audit.record(session, actor, "role.changed", project, user.id, role=role, before=before)
