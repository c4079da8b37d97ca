"""Errors whose message is meant for the user: it names the cause and, if there is one, the fix."""

from http import HTTPStatus


class PathalError(Exception):
    """Shown as it is: a problem document over REST, one line on the command line."""

    status = HTTPStatus.UNPROCESSABLE_ENTITY

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        """`hint` is for someone at a terminal, who alone can give a flag or set a variable."""
        super().__init__(message)
        if hint:
            self.add_note(hint)

    def with_hint(self) -> str:
        return " ".join([str(self), *getattr(self, "__notes__", [])])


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


class ArchivedError(PathalError):
    """Not a conflict: the same request works again once the project is brought back."""

    status = HTTPStatus.LOCKED


class TooLargeError(PathalError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class TooManyRequestsError(PathalError):
    status = HTTPStatus.TOO_MANY_REQUESTS
