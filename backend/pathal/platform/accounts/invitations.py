"""Links that set a password. Whoever makes one can use it, so it opens no more than they can.

A server admin's link opens the whole account, which is then vouched for. A project admin's opens
only that project. So an account that a project admin made joins any other project by a further
link, which needs the current password and replaces it: neither admin holds both.
"""

from datetime import timedelta

from sqlalchemy import select, update

from pathal.core.errors import ConflictError, NotSignedInError
from pathal.platform import audit_log
from pathal.platform.accounts import credentials, service
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.messages import outbox
from pathal.platform.models.accounts import Credential, CredentialKind, User
from pathal.platform.models.messages import Topic
from pathal.platform.models.projects import Membership, Project, Role
from pathal.platform.projects import find_member, set_role

INVITATION_LIFE = timedelta(days=7)
DEFAULT_URL = "http://127.0.0.1:8000"

# The members whom a project's link would let in.
AWAITS_LINK = ~User.vouched_for & (~Membership.accepted | User.password_hash.is_(None))


def invite(
    session: Session,
    actor: User | None,
    user: User,
    project: Project | None = None,
    base_url: str = DEFAULT_URL,
    *,
    topic: Topic = Topic.INVITATION,
    about: Project | None = None,
) -> str:
    """A link for the whole account, or for one project. The earlier one stops working.

    They are also sent one by email, if they can be. `about` is a project for that to name.
    """
    project_id = project.id if project else None
    _revoke_links(session, user, project_id)
    token = credentials.issue(
        session,
        user,
        CredentialKind.INVITATION,
        INVITATION_LIFE,
        issuer=actor,
        project_id=project_id,
    )
    audit_log.record(session, actor, "user.invited", project, user.id)
    link_id = session.scalar(select(Credential.id).filter_by(digest=credentials.digest(token)))
    outbox.write_to(session, user, topic, project=about or project, subject_id=link_id)
    return _address(session, token, base_url)


def twin_of(session: Session, link: Credential) -> str:
    """Another link with the same powers and the same end. Using either ends both."""
    life, powers = link.expires_at - now(), {"issuer": link.issuer, "project_id": link.project_id}
    return _address(session, credentials.issue(session, link.user, link.kind, life, **powers))


def _revoke_links(session: Session, user: User, project_id: int | None) -> None:
    is_link = Credential.kind == CredentialKind.INVITATION
    credentials.revoke_all(session, user, is_link, Credential.project_id == project_id)


def _address(session: Session, token: str, base_url: str = DEFAULT_URL) -> str:
    # Browsers do not send the fragment, so the token reaches no log.
    return f"{(session.settings.public_url or base_url).rstrip('/')}/set-password#{token}"


def reset(session: Session, actor: User | None, user: User, base_url: str = DEFAULT_URL) -> str:
    """End every way into the account at once, and return the link that is then the only one."""
    session.lock_server()
    vouch_for(session, user)
    user.oidc_subject = None
    audit_log.record(session, actor, "user.reset", subject=user.id)
    return invite(session, actor, user, base_url=base_url, topic=Topic.RESET)


def vouch_for(session: Session, user: User) -> None:
    """Shut out whoever holds the account now. Its next holder gets every role that it was given."""
    credentials.revoke_all(session, user)
    user.password_hash, user.vouched_for = None, True
    session.execute(update(Membership).where(Membership.user_id == user.id).values(accepted=True))


def account_of(session: Session, subject: str, name: str | None) -> User:
    """Of someone whom the single sign-on provider has signed in.

    It is found by name the first time, and then by subject: a name can pass to someone else.
    """
    session.lock_server()
    user = session.scalar(select(User).where(User.oidc_subject == subject))
    if user is None:
        if name is None:
            claim = session.settings.oidc_name_claim
            raise NotSignedInError(
                "Your organisation has not verified your email address, or has not said so. "
                "On Entra ID, an admin must add the claim xms_edov."
                if claim == "email"
                else f"Your organisation has not sent the claim '{claim}', which names you here."
            )
        user = service.find_user(session, name)
    if user is None or not user.active or user.oidc_subject not in (None, subject):
        raise NotSignedInError("You have no account here. Ask an admin to add you.")
    if not user.vouched_for:  # The provider says who this is, which no link could.
        vouch_for(session, user)
    user.oidc_subject = subject
    return user


def add_member(
    session: Session,
    actor: User | None,
    project: Project,
    name: str,
    role: Role,
    base_url: str = DEFAULT_URL,
) -> str | None:
    """Give the role, creating the account if there is none. Returns the link, if one is needed."""
    session.lock_server()
    user = service.find_user(session, name)
    if user is None:
        user = service.create_user(session, actor, name)
        set_role(session, actor, project, user, role)
        opens_only = None if user.vouched_for else project
        return invite(session, actor, user, opens_only, base_url, about=project)
    must_accept = not user.vouched_for and not session.get(Membership, (project.id, user.id))
    set_role(session, actor, project, user, role)
    if not must_accept:
        return None
    session.get_one(Membership, (project.id, user.id)).accepted = False
    return invite(session, actor, user, project, base_url)


def invite_again(session: Session, actor: User, project: Project, user: User, base_url: str) -> str:
    waiting = select(User).join(Membership).where(Membership.project_id == project.id, AWAITS_LINK)
    if session.scalar(waiting.where(User.id == user.id)) is None:
        raise ConflictError(f"Only a server admin can give '{user.name}' a link, under Users.")
    return invite(session, actor, user, project, base_url)


def find_link(session: Session, token: str) -> Credential:
    link = session.scalar(
        select(Credential).where(credentials.is_valid(token, CredentialKind.INVITATION))
    )
    if link is None or not can_be_used(session, link):
        raise NotSignedInError("This link has been used or has expired. Ask for a new one.")
    if link.project_id and link.user.oidc_subject:
        raise NotSignedInError("You need no link. Sign in with your organisation.")
    return link


def can_be_used(session: Session, link: Credential) -> bool:
    return link.user.active and link.expires_at > now() and _still_stands(session, link)


def _still_stands(session: Session, link: Credential) -> bool:
    """Whether the person who made it could make it now."""
    issuer = link.issuer
    if issuer and not issuer.active:
        return False
    if link.project_id is None or link.user.is_admin:
        return issuer is None or issuer.is_admin
    project = session.get_one(Project, link.project_id)
    maker = issuer and find_member(session, issuer, project)
    has_role = session.get(Membership, (project.id, link.user_id)) is not None
    return has_role and (issuer is None or (maker is not None and maker.is_admin))


def needs_current_password(link: Credential) -> bool:
    return bool(link.project_id and link.user.password_hash)


def accept(session: Session, token: str, password: str, current_password: str) -> User:
    find_link(session, token)  # So that a stranger cannot take the lock.
    session.lock_server()
    link = find_link(session, token)
    user, project_id = link.user, link.project_id
    roles = update(Membership).where(Membership.user_id == user.id)
    if needs_current_password(link):
        service.change_password(session, user, current_password, password)
        session.execute(roles.where(Membership.project_id == project_id).values(accepted=True))
    else:
        service.set_password(session, user, password)
        if project_id:
            session.execute(roles.values(accepted=Membership.project_id == project_id))
    _revoke_links(session, user, project_id)
    return user
