from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.models.projects import Project


def record(
    session: Session,
    user: User | None,
    action: str,
    project: Project | None = None,
    subject: object = None,
    **detail: object,
) -> None:
    """Log an action. Without a user, the command line or the service itself acted.

    Events cannot be erased, so pass ids and settings only: no file name or patient identifier.
    """
    session.add(
        AuditEvent(
            user_id=user.id if user else None,
            project_id=project.id if project else None,
            action=action,
            subject=None if subject is None else str(subject),
            detail=detail,
        )
    )
