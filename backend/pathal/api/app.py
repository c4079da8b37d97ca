"""The web application: the REST API and the built pages."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import FileResponse

from pathal.api import problems
from pathal.api.access import CurrentUser, Db
from pathal.api.browser_safety import BrowserSafety
from pathal.api.request_log import ObserveRequests, request_histogram
from pathal.api.routes import (
    accounts,
    audit_log,
    cases,
    dashboard,
    demo,
    exports,
    goals,
    grading,
    imports,
    jobs,
    members,
    messages,
    operations,
    predictions,
    projects,
    questions,
    readers,
    review,
    rounds,
    samples,
    single_sign_on,
    slides,
    tissue,
    viewer,
)
from pathal.api.viewing import recent_permits
from pathal.platform.database import Database
from pathal.platform.jobs.periodic import every
from pathal.platform.jobs.service import sweep
from pathal.platform.messages.courier import couriers
from pathal.sources.imaging.tiles import TileServer
from pathal.study.goals.service import advance_goals
from pathal.study.notices import remind_readers, tell_webhooks

API = "/api/v1"
_HEARTBEATS_A_LOOK = 12  # For reminders, which take a query for each reader.

_TOPICS = (
    viewer,
    grading,
    review,
    accounts,
    projects,
    questions,
    members,
    slides,
    cases,
    tissue,
    imports,
    rounds,
    goals,
    dashboard,
    readers,
    samples,
    exports,
    predictions,
    jobs,
    audit_log,
    messages,
    single_sign_on,
    operations,
)

_reference = APIRouter(include_in_schema=False)


@_reference.get("/openapi.json")
def openapi_document(request: Request, _: CurrentUser) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    return document


@_reference.get("/docs")
def openapi_page(session: Db, _: CurrentUser) -> FileResponse:
    return FileResponse(session.settings.static_folder / "docs.html")


def create_api(*, with_demo: bool) -> FastAPI:
    """The routes alone, which is enough to describe them."""
    app = FastAPI(
        title="pathal",
        version=version("pathal"),
        openapi_url=None,  # Served by routes that need sign-in.
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": problems.ProblemDocument, "description": "A problem."}},
        lifespan=_upkeep,
    )
    for topic in (*_TOPICS, *([demo] if with_demo else [])):
        app.include_router(topic.router, prefix=API, max_body_size=problems.MAX_BODY_BYTES)
    app.include_router(_reference, prefix=API)
    app.include_router(operations.probes)
    problems.answer_errors_with_problems(app)
    return app


def create_app(database: Database, demo_token: str | None = None) -> FastAPI:
    settings = database.settings
    app = create_api(with_demo=demo_token is not None)
    app.state.database = database
    app.state.tiles = TileServer()
    app.state.permits = recent_permits()
    app.state.demo_token = demo_token
    app.state.request_seconds = request_histogram()
    single_sign_on.set_up(app, settings)
    app.add_middleware(BrowserSafety, public_url=settings.public_url)
    app.add_middleware(ObserveRequests, histogram=app.state.request_seconds)
    app.frontend("/", directory=settings.static_folder, fallback="index.html", check_dir=False)
    return app


@asynccontextmanager
async def _upkeep(app: FastAPI) -> AsyncIterator[None]:
    database: Database = app.state.database
    seconds = database.settings.heartbeat_seconds
    with ExitStack() as running:
        for upkeep in (sweep, advance_goals, tell_webhooks):
            running.enter_context(every(seconds, database, upkeep))
        if database.settings.smtp_url:
            running.enter_context(every(_HEARTBEATS_A_LOOK * seconds, database, remind_readers))
        running.enter_context(couriers(database))
        yield
