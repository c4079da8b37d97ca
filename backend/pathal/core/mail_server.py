"""Email addresses, and the server that PATHAL_SMTP_URL names."""

import re
from dataclasses import dataclass, field
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from pathal.core.errors import PathalError

Encryption = Literal["starttls", "tls", "none"]

_SCHEMES: dict[str, tuple[Encryption, int]] = {
    "smtp": ("starttls", 587),
    "smtps": ("tls", 465),
    "smtp+plain": ("none", 25),
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ADDRESS = re.compile(r"[\w+'-]+(\.[\w+'-]+)*@[a-z\d-]+(\.[a-z\d-]+)+", re.ASCII | re.IGNORECASE)


def is_address(text: str) -> bool:
    return len(text) < 255 and _ADDRESS.fullmatch(text) is not None


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    encryption: Encryption
    user: str | None
    password: str | None = field(repr=False)

    @classmethod
    def at(cls, url: str) -> Self:
        expected = PathalError(
            "PATHAL_SMTP_URL must look like smtp://user:password@host:587, or begin with smtps: "
            "or smtp+plain:. Percent-encode any @ : / ? or # in the user and the password."
        )
        try:
            parts = urlsplit(url)
            encryption, usual_port = _SCHEMES[parts.scheme]
            port = parts.port or usual_port
        except (KeyError, ValueError):
            raise expected from None  # The cause may quote the password.
        if not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment:
            raise expected
        if parts.username and encryption == "none":
            raise PathalError("smtp+plain: would send the password unencrypted. Use smtp: for it.")
        if encryption == "starttls" and parts.hostname in _LOOPBACK and not parts.username:
            encryption = "none"  # A relay on this machine seldom has a certificate.
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        return cls(parts.hostname, port, encryption, user, password)
