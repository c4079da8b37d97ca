from fastapi import APIRouter

from pathal.api.access import (
    IN_TURN,
    Admin,
    AdminEvenIfArchived,
    CurrentUser,
    Db,
    Reader,
    ServerAdmin,
)
from pathal.api.paging import Window
from pathal.api.project_schemas import Defaults, NewProject, Options, ProjectSettings, ProjectView
from pathal.core.encoders.presets import PRESETS, Preset
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.labels import LabelScheme
from pathal.core.schemas import Id, Page
from pathal.platform import projects as service
from pathal.platform.models.projects import Role
from pathal.study import closing, projects
from pathal.study.cohort.encoding import change_encoding, stop_encoding
from pathal.study.comparisons import service as comparisons
from pathal.study.comparisons.schemas import ComparisonRequest, ComparisonView
from pathal.study.question_changes import questions

router = APIRouter(tags=["projects"])


@router.get("/projects")
def list_projects(session: Db, user: CurrentUser, window: Window) -> Page[ProjectView]:
    return window.of([ProjectView.of(*pair) for pair in service.roles_of(session, user)])


@router.post("/projects", status_code=201)
def create_project(session: Db, admin: ServerAdmin, body: NewProject) -> ProjectView:
    scheme = LabelScheme.from_text(body.labels, ordinal=body.ordinal)
    project = projects.create_project(
        session,
        admin,
        body.name,
        scheme,
        body.options.without_questions,
        body.encoding,
        body.options.further_questions,
    )
    return ProjectView.of(project, Role.ADMIN)


@router.get("/projects/{name}")
def get_project(reader: Reader) -> ProjectView:
    return ProjectView.of(reader.project, reader.role)


@router.get("/projects/{name}/settings")
def get_settings(admin: Admin) -> ProjectSettings:
    return ProjectSettings.of(admin.project)


@router.patch("/projects/{name}/options")
def change_options(session: Db, admin: Admin, body: Options) -> ProjectSettings:
    """Changes apply to what is queued, and to the patients who are split, from now on."""
    projects.change_options(session, admin.user, admin.project, body.without_questions)
    if body.further_questions is not None:
        questions.ask_only(session, admin.user, admin.project, body.further_questions)
    return get_settings(admin)


@router.put("/projects/{name}/encoding")
def set_encoding(session: Db, admin: Admin, body: EncodingSpec) -> ProjectSettings:
    """Slides are encoded again in the background. Labels and the queue are untouched."""
    change_encoding(session, admin.user, admin.project, body)
    return get_settings(admin)


@router.post("/projects/{name}/encoding/cancel", status_code=204)
def cancel_encoding(session: Db, admin: Admin) -> None:
    """Cancel every unfinished `encode` job."""
    stop_encoding(session, admin.user, admin.project)


@router.post("/projects/{name}/encoder-comparisons", status_code=202)
def start_comparison(session: Db, admin: Admin, body: ComparisonRequest) -> ComparisonView:
    """Cross-validate other encoders on the training labels so far. Cancel it as a job."""
    job = comparisons.start_comparison(session, admin.user, admin.project, body)
    return ComparisonView.model_validate(job)


@router.get("/projects/{name}/encoder-comparisons")
def list_comparisons(session: Db, admin: Admin, window: Window) -> Page[ComparisonView]:
    """Newest first."""
    return window.of(comparisons.comparisons(session, admin.project))


@router.get("/projects/{name}/encoder-comparisons/{job_id}")
def get_comparison(session: Db, admin: Admin, job_id: Id) -> ComparisonView:
    return comparisons.get_comparison(session, admin.project, job_id)


@router.get("/encoders")
def list_encoder_presets(_: CurrentUser, window: Window) -> Page[Preset]:
    return window.of(list(PRESETS.values()))


@router.put("/projects/{name}/archive")
def archive_project(session: Db, admin: AdminEvenIfArchived) -> ProjectView:
    """Stop its jobs and its goal, and close it to readers. Any change then gets 423."""
    closing.archive(session, admin.user, admin.project)
    return ProjectView.of(admin.project, admin.role)


@router.delete("/projects/{name}/archive")
def unarchive_project(session: Db, admin: AdminEvenIfArchived) -> ProjectView:
    """Its queue, its goal and any encoding go on where they stopped."""
    closing.unarchive(session, admin.user, admin.project)
    return ProjectView.of(admin.project, admin.role)


@router.delete("/projects/{name}", status_code=204, dependencies=IN_TURN)
def delete_project(session: Db, admin: AdminEvenIfArchived) -> None:
    """For good. It must be archived. Its rows go at once, and a worker deletes its files."""
    closing.delete_project(session, admin.user, admin.project)


@router.get("/defaults")
async def get_defaults(_: CurrentUser) -> Defaults:
    return Defaults()
