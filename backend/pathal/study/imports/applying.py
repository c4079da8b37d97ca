"""An import's two ends: showing what it would do, and doing it."""

from pathal.core.errors import ConflictError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.jobs import Job
from pathal.study.cohort.encoding import schedule_encoding
from pathal.study.imports.inventory import Inventory
from pathal.study.imports.marks import ImportedMarks
from pathal.study.imports.own_features import OwnFeatures
from pathal.study.imports.planning import ImportPlan
from pathal.study.imports.schemas import ImportOrder, ImportRecord


def apply(
    session: Session,
    job: Job,
    found: Inventory,
    features: OwnFeatures | None,
    marks: ImportedMarks | None,
) -> ImportRecord:
    """Under the cohort's lock. Readers wait only if it changes slides that they could have."""
    plan, record = plan_import(session, job, found, features, marks)
    _require_as_shown(session, ImportOrder.model_validate(job.payload), record)
    if features:
        features.attach(session, job.project, plan.register)
    plan.register.write()
    if marks:
        marks.attach(session, job, {entry.file: slide.id for entry, slide in plan.listed})
    schedule_encoding(session, job.user, job.project)
    audit_log.record(session, job.user, "import", job.project, job.id, new=record.new)
    return record


def plan_import(
    session: Session,
    job: Job,
    found: Inventory,
    features: OwnFeatures | None,
    marks: ImportedMarks | None,
) -> tuple[ImportPlan, ImportRecord]:
    """With the record of what it would do, which is all that a dry run needs."""
    plan = ImportPlan(session, job.project, ImportOrder.model_validate(job.payload), found)
    if features:
        features.add_to(session, job.project, plan)
    record = plan.report(features and features.keys, marks and marks.digest)
    record.replaced_encoding = job.project.encoding if features else None
    record.marked = marks.slides if marks else 0
    return plan, record


def _require_as_shown(session: Session, order: ImportOrder, record: ImportRecord) -> None:
    if order.dry_run_id is None:
        return
    shown = session.get(Job, order.dry_run_id)
    if not (shown and shown.result and shown.result.get("plan_digest") == record.plan_digest):
        raise ConflictError(
            "The folder, the manifest or the project has changed since the dry run, so nothing "
            "was imported. Start again, to see what the import would do now."
        )
