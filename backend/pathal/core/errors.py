"""Errors whose message is meant for the user: it names the cause and, if there is one, the fix."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from itertools import islice
from typing import Any


class PathalError(Exception):
    """Shown as it is: a problem document over REST, one line on the command line."""

    status = HTTPStatus.UNPROCESSABLE_ENTITY


class NotSignedInError(PathalError):
    status = HTTPStatus.UNAUTHORIZED


class ForbiddenError(PathalError):
    status = HTTPStatus.FORBIDDEN


class NotFoundError(PathalError):
    status = HTTPStatus.NOT_FOUND


class ConflictError(PathalError):
    status = HTTPStatus.CONFLICT


class AnsweredAlreadyError(ConflictError):
    """Names the reading or verdict that stands, so that a client can offer to replace it."""

    def __init__(self, message: str, *, supersedes: int, standing: str) -> None:
        super().__init__(f"{message} To replace it, send `supersedes`: {supersedes}.")
        self.supersedes, self.standing = supersedes, standing


class TooLargeError(PathalError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class TooManyRequestsError(PathalError):
    status = HTTPStatus.TOO_MANY_REQUESTS


def describe_invalid(faults: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's faults in one line, without the values, which may be passwords."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in islice(faults, 5)
    )
