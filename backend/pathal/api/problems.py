"""Errors as RFC 9457 problem documents."""

import logging
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pathal.core.errors import AnsweredAlreadyError, PathalError
from pathal.core.invalid import describe_invalid

MEDIA_TYPE = "application/problem+json"
MAX_BODY_BYTES = 4 * 2**20
_DISK_FULL = "53100"  # PostgreSQL's code. SQLite says it in words.

logger = logging.getLogger(__name__)


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, **extensions: object) -> JSONResponse:
    document = ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=detail)
    challenge = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return JSONResponse(document.model_dump() | extensions, status, challenge, MEDIA_TYPE)


class _ExplainLargeBodies:
    """Starlette refuses a large body in plain text, past every exception handler."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal replaced
            too_large = message.get("status") == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            if too_large and Headers(scope=message).get("content-type") != MEDIA_TYPE:
                replaced = True
                detail = f"A request's body can have at most {MAX_BODY_BYTES >> 20} MiB."
                await problem(message["status"], detail)(scope, receive, send)
            elif not replaced:
                await send(message)

        await self.app(scope, receive, send_or_replace)


def answer_errors_with_problems(app: FastAPI) -> None:
    app.add_middleware(_ExplainLargeBodies)

    @app.exception_handler(PathalError)
    async def explained(_: Request, error: PathalError) -> JSONResponse:
        return problem(error.status, str(error))

    @app.exception_handler(AnsweredAlreadyError)
    async def answered_already(_: Request, e: AnsweredAlreadyError) -> JSONResponse:
        return problem(e.status, str(e), supersedes=e.supersedes, standing=e.standing)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):  # As `curl -d` sends it.
            detail = "Send the body as JSON, with the header Content-Type: application/json."
            return problem(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, detail)
        detail = describe_invalid(error.errors(), for_screen="authorization" not in request.headers)
        return problem(HTTPStatus.UNPROCESSABLE_ENTITY, detail)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        is_unknown = error.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)
        unknown = "There is no such call. The page /api/v1/docs lists them all."
        response = problem(error.status_code, unknown if is_unknown else error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(OperationalError)
    async def database_away(_: Request, error: OperationalError) -> JSONResponse:
        logger.error("The database failed: %s", error.orig)
        full = getattr(error.orig, "sqlstate", None) == _DISK_FULL or "disk is full" in str(
            error.orig
        )
        cause = "The database's disk is full" if full else "The database is not available"
        return problem(HTTPStatus.SERVICE_UNAVAILABLE, f"{cause}. Try again later.")

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> JSONResponse:
        return problem(
            HTTPStatus.INTERNAL_SERVER_ERROR, "The server failed. Its log has the cause."
        )
