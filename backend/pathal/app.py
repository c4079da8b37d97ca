"""The web application: the REST API and the built pages."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import FileResponse

from pathal.accounts import demo, single_sign_on
from pathal.accounts import routes as accounts
from pathal.audit import routes as audit
from pathal.dashboard import routes as dashboard
from pathal.database import Database
from pathal.erasure import routes as erasure
from pathal.exports import routes as exports
from pathal.grading import routes as grading
from pathal.imaging.tiles import TileServer
from pathal.imports import routes as import_routes
from pathal.jobs import routes as jobs
from pathal.jobs.periodic import every
from pathal.jobs.service import sweep
from pathal.operations import routes as operations
from pathal.operations.requests import ObserveRequests, request_histogram
from pathal.predictions import routes as predictions
from pathal.projects import member_routes
from pathal.projects import routes as projects
from pathal.review import routes as review
from pathal.rounds import routes as rounds
from pathal.slides import routes as slides
from pathal.slides import viewer_routes
from pathal.slides.viewing import RecentPermits
from pathal.studies import routes as studies
from pathal.tissue import routes as tissue
from pathal.web import defaults, problems
from pathal.web.access import CurrentUser, Db
from pathal.web.browser_safety import BrowserSafety

API = "/api/v1"

_FEATURES = (
    viewer_routes,
    grading,
    review,
    accounts,
    projects,
    member_routes,
    defaults,
    slides,
    tissue,
    import_routes,
    rounds,
    dashboard,
    studies,
    exports,
    predictions,
    jobs,
    audit,
    erasure,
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
        lifespan=_sweeping,
    )
    for feature in (*_FEATURES, *([demo] if with_demo else [])):
        app.include_router(feature.router, prefix=API, max_body_size=problems.MAX_BODY_BYTES)
    app.include_router(_reference, prefix=API)
    app.include_router(operations.probes)
    problems.answer_errors_with_problems(app)
    return app


def create_app(database: Database, demo_token: str | None = None) -> FastAPI:
    settings = database.settings
    app = create_api(with_demo=demo_token is not None)
    app.state.database = database
    app.state.tiles = TileServer()
    app.state.permits = RecentPermits()
    app.state.demo_token = demo_token
    app.state.request_seconds = request_histogram()
    single_sign_on.set_up(app, settings)
    app.add_middleware(BrowserSafety, public_url=settings.public_url)
    app.add_middleware(ObserveRequests, histogram=app.state.request_seconds)
    app.frontend("/", directory=settings.static_folder, fallback="index.html", check_dir=False)
    return app


@asynccontextmanager
async def _sweeping(app: FastAPI) -> AsyncIterator[None]:
    database: Database = app.state.database
    with every(database.settings.heartbeat_seconds, database, sweep):
        yield
