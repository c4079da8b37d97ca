"""Labels for generated slides, as an import gives them."""

from collections.abc import Mapping
from uuid import UUID

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.imports.register import Register


def import_labels(session: Session, labels: Mapping[UUID, str]) -> None:
    """Into the installation's only project."""
    register = Register(session, session.get_one(Project, 1))
    for slide_id, label in labels.items():
        register.change(register.slides[slide_id], "label", label)
    register.write()
