"""Starting, confirming and undoing imports, and whether their slides can be used yet."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field
from sqlalchemy import Select, exists, func, select

from pathal.core.errors import ConflictError, NotFoundError
from pathal.core.schemas import Output
from pathal.platform import audit_log
from pathal.platform.database import Session, in_parts
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import Job, JobKind, JobState
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.sources.manifests import Problem
from pathal.sources.manifests.columns import require_known
from pathal.sources.manifests.preview import ManifestPreview, preview_manifest
from pathal.study import removal
from pathal.study.cohort.encoding import schedule_encoding, set_encoding
from pathal.study.cohort.folders import require_allowed
from pathal.study.cohort.state import NO_FEATURES
from pathal.study.imports.inventory import setting_of
from pathal.study.imports.marks import take_marks_back
from pathal.study.imports.register import Register
from pathal.study.imports.schemas import (
    ImportOrder,
    ImportRecord,
    ImportReport,
    ImportRequest,
    ManifestRequest,
)
from pathal.study.models.labelling import Reading
from pathal.study.models.labels import SlideLabel
from pathal.study.models.rounds import Round
from pathal.study.models.slides import PATCHES_OUTSIDE, Slide, SlideState
from pathal.study.questions.asked import (
    first_question,
)


def start_import(
    session: Session, actor: User | None, project: Project, request: ImportRequest
) -> Job:
    """An admin is kept to the allowed folders. The command line, which has no actor, is not."""
    if actor is not None:
        for path in (".", request.manifest, request.features, request.marks):
            require_allowed(session.settings, project, Path(request.folder, path or "."))
    require_known(request.options.columns, setting_of(project).questions)
    awaits_images = exists().where(Slide.project == project, ~Slide.has_image)
    has_purpose = request.features or request.relink or request.manifest or request.marks
    if project.encoding is None and not (has_purpose or session.scalar(select(awaits_images))):
        raise ConflictError(
            "This project uses the lab's own features. Give those of the new slides too, "
            "or set an encoder."
        )
    return jobs.enqueue(session, actor, project, JobKind.IMPORT, request.model_dump())[0]


def preview(session: Session, project: Project, request: ManifestRequest) -> ManifestPreview:
    manifest, features = Path(request.manifest), Path(request.features or request.manifest)
    for path in (manifest, features):
        require_allowed(session.settings, project, path)
    given = features if request.features else None
    return preview_manifest(manifest, given, request.options, setting_of(project))


def get_import(session: Session, project: Project, job_id: int) -> Job:
    job = jobs.get_job(session, project, job_id)
    if job.kind != JobKind.IMPORT:
        raise NotFoundError(f"Job {job_id} is not an import.")
    return job


def confirm(session: Session, actor: User | None, dry_run: Job) -> Job:
    """Import what a dry run showed. Asked again, it gives the same import."""
    lock(session, dry_run.project)
    if dry_run.state != JobState.DONE or not dry_run.payload["dry_run"]:
        raise ConflictError("Only a finished dry run can be confirmed.")
    started = _imports(dry_run.project).where(Job.payload["dry_run_id"].as_integer() == dry_run.id)
    order = ImportOrder.model_validate(
        dry_run.payload | {"dry_run": False, "dry_run_id": dry_run.id}
    )
    return session.scalar(started) or start_import(session, actor, dry_run.project, order)


def undo(session: Session, actor: User | None, job: Job) -> None:
    """Uploads and features stay, so that the right manifest can follow at once."""
    project = job.project
    lock(session, project)
    record = _undoable(session, job)
    added = record.added_ids or []
    removal.remember_sides(session, project, added)
    leftovers = removal.remove_slides(session, actor, project, added)
    if leftovers.rows_by_round:
        evidence = removal.Leftovers(rows_by_round=leftovers.rows_by_round)
        removal.delete_leftovers(session, actor, project, evidence)
    _take_changes_back(session, job, record)
    take_marks_back(session, job)
    if record.replaced_encoding and project.encoding is None:
        set_encoding(session, actor, project, record.replaced_encoding)
    schedule_encoding(session, actor, project)
    job.result = record.model_copy(update={"undone": True}).model_dump(mode="json")
    audit_log.record(session, actor, "import.undone", project, job.id, removed=len(added))


def last_import(session: Session, project: Project) -> Job:
    """The newest that is in force."""
    for job in session.scalars(_imports(project).filter_by(state=JobState.DONE)):
        if _in_force(job):
            return job
    raise NotFoundError("The project has no import to undo.")


def _imports(project: Project) -> Select[Job]:
    return select(Job).filter_by(project=project, kind=JobKind.IMPORT).order_by(Job.id.desc())


def _in_force(job: Job) -> bool:
    return bool(job.result and not job.result["dry_run"] and not job.result.get("undone"))


def _undoable(session: Session, job: Job) -> ImportRecord:
    if not _in_force(job):
        raise ConflictError("This import has changed nothing, or has been undone already.")
    record = ImportRecord.model_validate(job.result)
    if record.added_ids is None:
        raise ConflictError("This import is from before pathal kept a record of what each did.")
    if any(change.field == "features" and change.before for change in record.changes):
        raise ConflictError(
            "It replaced the lab's features. Import the earlier ones again instead."
        )
    removal.require_none_running(session, job.project, JobKind.IMPORT)
    own = set(map(str, record.slide_ids))
    for later in session.scalars(_imports(job.project).where(Job.finished_at > job.finished_at)):
        if later.result and _in_force(later) and not own.isdisjoint(later.result["slide_ids"]):
            raise ConflictError(
                f"Import {later.id} came later with the same slides. Undo it first."
            )
    read = select(func.count(Reading.slide_id.distinct())).where(Reading.user_id.is_not(None))
    parts = (Reading.slide_id.in_(part) for part in in_parts(record.added_ids))
    if count := sum(session.scalars(read.where(part)).one() for part in parts):
        raise ConflictError(
            f"People have read {count:,} of its slides, so it cannot be undone. Import a corrected "
            "manifest, or remove single slides."
        )
    return record


def _take_changes_back(session: Session, job: Job, record: ImportRecord) -> None:
    since = exists().where(Round.job_id == Job.id, Job.project == job.project)
    sides_were_used = session.scalar(select(since.where(Job.finished_at > job.finished_at)))
    # A slide stays where it was last found.
    kept = {"path", "features", "split" if sides_were_used else None}
    register = Register(session, job.project)
    for change in reversed(record.changes):
        if change.field not in kept and (slide := register.slides.get(change.slide_id)):
            register.change(slide, change.field, change.before, change.name)
    register.kept.drop(record.slide_ids, record.added_columns)
    register.settle_sides()
    register.write()


def count_usable(
    session: Session, project: Project, report: ImportReport, slides: Sequence[Slide]
) -> ImportReport:
    """The report with its counts taken from these slides, and a problem for each unusable one."""
    unusable = {slide for slide in slides if slide.state == SlideState.UNUSABLE and not slide.stale}
    usable = [slide for slide in slides if slide not in unusable]
    with_label = select(SlideLabel.slide_id).where(
        SlideLabel.question_id == first_question(project).id, SlideLabel.label.is_not(None)
    )
    labelled = set(session.scalars(with_label))
    reported = {(problem.message, problem.file) for problem in report.problems}
    reported |= {(NO_FEATURES, file) for _, file in reported}  # The report has the reason.
    faults = [(slide.problem or "", slide.file) for slide in slides if slide in unusable]
    faults += [
        (finding.message, slide.file)
        for slide in usable
        for finding in slide.findings
        if finding.code == PATCHES_OUTSIDE
    ]
    return report.model_copy(
        update={
            "slides": len(usable),
            "patients": len({slide.patient_id for slide in usable}),
            "labels": sum(slide.id in labelled for slide in usable if not slide.companion),
            "problems": [*report.problems, *(Problem(*f) for f in faults if f not in reported)],
        }
    )


class Readiness(Output):
    state: JobState = Field(description="`done` once each of its slides is ready or unusable.")
    error: str | None = None
    waiting: int = Field(default=0, description="Slides that have still to be checked or encoded.")
    ready: int = 0
    unusable: int = 0


def readiness(session: Session, job: Job) -> Readiness:
    """The caller's queries must see one instant, or a chunk could end between two of them."""
    if job.dry_run:
        raise ConflictError("A dry run registers no slides. Confirm it, and ask about that import.")
    if job.state != JobState.DONE:
        return Readiness(state=job.state, error=job.error)
    imported = set(ImportRecord.model_validate(job.result).slide_ids)
    found = select(Slide.id, Slide.state, Slide.stale).where(Slide.project_id == job.project_id)
    slides = [slide for slide in session.execute(found) if slide.id in imported]
    waiting = {str(slide.id) for slide in slides if slide.stale}
    checked = Counter(slide.state for slide in slides if not slide.stale)
    state, error = _encoding(session, job, waiting)
    return Readiness(
        state=state,
        error=error,
        waiting=len(waiting),
        ready=checked[SlideState.READY],
        unusable=checked[SlideState.UNUSABLE],
    )


def _encoding(session: Session, job: Job, waiting: set[str]) -> tuple[JobState, str | None]:
    if not waiting:
        return JobState.DONE, None

    def has_some(chunk: Job) -> bool:
        return not waiting.isdisjoint(chunk.payload["slides"])

    if any(map(has_some, jobs.unfinished(session, job.project, JobKind.ENCODE))):
        return JobState.RUNNING, None
    chunks = select(Job).filter_by(project_id=job.project_id, kind=JobKind.ENCODE)
    newest_first = session.scalars(chunks.order_by(Job.id.desc()))
    last = next(filter(has_some, newest_first), None)
    if last and last.state == JobState.FAILED:
        return JobState.FAILED, last.error
    return JobState.CANCELLED, "Encoding was stopped. Import again to take it up."
