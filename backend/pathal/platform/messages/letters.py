"""The words of each email. A link's secret is made only now, so that it is never stored."""

from email.message import EmailMessage
from email.utils import format_datetime, parseaddr

from pathal.platform.accounts import invitations
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.messages.outbox import address_of
from pathal.platform.models.accounts import Credential, User
from pathal.platform.models.messages import Message, Topic

_Words = tuple[str, str]  # The subject, and the text.


def compose(session: Session, message: Message) -> EmailMessage | None:
    """None if it is no longer called for."""
    settings, user = session.settings, message.user
    assert user is not None
    if not (address := address_of(settings, user)) or not (words := _words(session, message, user)):
        return None
    letter = EmailMessage()
    letter["From"], letter["To"], letter["Subject"] = settings.mail_from, address, words[0]
    letter["Date"] = format_datetime(now())
    domain = parseaddr(settings.mail_from)[1].rpartition("@")[2]
    letter["Message-ID"] = f"<{message.public_id}@{domain}>"
    letter["Auto-Submitted"] = "auto-generated"  # So that nobody's holiday notice answers it.
    # Quoted-printable breaks a link across lines, which not every relay and filter mends.
    letter.set_content(words[1], cte="7bit" if words[1].isascii() else "quoted-printable")
    return letter


def describe_work(to_grade: int, to_review: int) -> str:
    counts = {"grade": to_grade, "review": to_review}
    return " and ".join(
        f"{count:,} slide{'s' if count > 1 else ''} to {task}"
        for task, count in counts.items()
        if count
    )


def _words(session: Session, message: Message, user: User) -> _Words | None:
    site = (session.settings.public_url or "").rstrip("/")
    if message.topic == Topic.TEST:
        return "A test from pathal", f"pathal at {site} can write to you."
    if message.topic == Topic.REMINDER:
        return _reminder(message, site) if user.wants_reminders else None
    link = session.get(Credential, message.subject_id)
    if link is None or not invitations.can_be_used(session, link):
        return None
    return _link(session, message, link)


def _reminder(message: Message, site: str) -> _Words:
    lines = (f"  {name}: {describe_work(**counts)}\n" for name, counts in message.facts.items())
    return "Slides are waiting for you in pathal", (
        f"Waiting for you:\n\n{''.join(lines)}\n{site}/\n\n"
        f"You get this at most once a day. Turn it off at {site}/account"
    )


def _link(session: Session, message: Message, link: Credential) -> _Words:
    by = link.issuer.name if link.issuer else "An admin"
    place = f"the project '{message.project.name}' in pathal" if message.project else "pathal"
    if message.topic == Topic.RESET:
        subject, news = "Set a new password for pathal", f"{by} has reset your password for pathal."
    else:
        subject, news = "You are invited to pathal", f"{by} has invited you to {place}."
    needs = " It asks for your present one." if invitations.needs_current_password(link) else ""
    return subject, (
        f"{news} Your user name is {link.user.name}.\n\n"
        f"Choose a password here.{needs}\n\n{invitations.twin_of(session, link)}\n\n"
        f"The link works once, until {link.expires_at:%Y-%m-%d %H:%M} UTC."
    )
