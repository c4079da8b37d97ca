"""Creating a project, and changing how it runs."""

import re
from collections.abc import Sequence

from sqlalchemy import func, select

from pathal.core.encoders.choosing import choose_encoding
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import ConflictError, PathalError
from pathal.core.labels import LabelScheme
from pathal.core.project_options import ProjectOptions
from pathal.core.questions import FIRST_KEY, ISUP_QUESTIONS, NewQuestion
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.questions.asked import ask, new_question


def create_project(
    session: Session,
    actor: User | None,
    name: str,
    scheme: LabelScheme,
    options: ProjectOptions,
    encoding: EncodingSpec,
    further: Sequence[NewQuestion] | None = None,
) -> Project:
    """`scheme` is the first question's. Unless told otherwise, ISUP brings three further ones."""
    if not re.fullmatch(r"\w[\w .-]{0,62}(?<! )", name):
        raise PathalError("A project name has 1 to 63 letters, digits, spaces and . - _")
    session.lock_server()
    if session.scalar(select(Project.id).where(func.lower(Project.name) == func.lower(name))):
        raise ConflictError(f"There is already a project called '{name}'.")
    project = Project(name=name, options=options, encoding=choose_encoding(encoding))
    session.add(project)
    session.flush()
    first = {"key": FIRST_KEY, "title": "Label", "kind": "class", "required": True}
    session.add(new_question(project, scheme, **first))
    if further is None:
        further = ISUP_QUESTIONS if scheme.kind == "isup" else []
    for wanted in further:
        ask(session, project, wanted)
    audit_log.record(session, actor, "project.created", project, options=options.model_dump())
    return project


def change_options(
    session: Session, actor: User | None, project: Project, changes: ProjectOptions
) -> None:
    """Apply only the options that were given."""
    lock(session, project)
    given = {name: getattr(changes, name) for name in changes.model_fields_set}
    project.options = project.options.model_copy(update=given)
    audit_log.record(
        session, actor, "project.changed", project, options=changes.model_dump(exclude_unset=True)
    )
