from sqlalchemy import select

from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Membership, Project, Role


def blind_readers(session: Session, project: Project) -> set[int]:
    """An admin can look up the model's labels, and so cannot check them."""
    members = select(User.id).join(Membership, Membership.user_id == User.id)
    members = members.where(Membership.project_id == project.id, Membership.role != Role.ADMIN)
    return set(session.scalars(members.where(Membership.accepted, User.active, ~User.is_admin)))
