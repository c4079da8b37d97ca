"""Speaking to the mail server."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.message import EmailMessage

import aiosmtplib

from pathal.core.settings import Settings
from pathal.platform.messages.outbox import UndeliveredError, deadline_seconds

_PERMANENT = 500  # SMTP's codes from here up say not to try again.


@asynccontextmanager
async def signed_in(settings: Settings) -> AsyncIterator[aiosmtplib.SMTP]:
    """Encryption is never optional, so nobody on the way can have it left out."""
    server = settings.mail_server
    assert server is not None
    client = aiosmtplib.SMTP(
        hostname=server.host,
        port=server.port,
        username=server.user,
        password=server.password,
        use_tls=server.encryption == "tls",
        start_tls=server.encryption == "starttls",
        tls_context=None if server.encryption == "none" else ssl.create_default_context(),
        timeout=deadline_seconds(settings),
    )
    try:
        await client.connect()
        yield client
        # It has the message, so a slow or failed farewell must not have that sent again.
        with suppress(aiosmtplib.SMTPException, OSError):
            await client.quit(timeout=settings.heartbeat_seconds / 10)
    except aiosmtplib.SMTPRecipientsRefused as error:
        [refusal] = error.recipients
        raise UndeliveredError(
            f"The mail server refuses the address: {refusal.code} {refusal.message}",
            for_good=refusal.code >= _PERMANENT,
        ) from error
    except aiosmtplib.SMTPResponseException as error:
        raise UndeliveredError(f"The mail server says: {error.code} {error.message}") from error
    except (aiosmtplib.SMTPException, OSError) as error:
        raise UndeliveredError(f"The mail server cannot be used: {error}") from error
    finally:
        client.close()


async def send(settings: Settings, letter: EmailMessage) -> None:
    async with signed_in(settings) as client:
        await client.send_message(letter)
