"""Taking slides out of a project, with every row about them. Callers hold the project's lock."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Table, delete, exists, select

from pathal.core.errors import ConflictError
from pathal.platform.columns import Base
from pathal.platform.database import Session, in_parts
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import Job, JobKind
from pathal.platform.models.projects import Project
from pathal.sources.identity import digest_of
from pathal.study.cohort.encoding import cancel_goals_round, enqueue_encoding
from pathal.study.cohort.folders import is_upload
from pathal.study.labelling import current_label
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import DUPLICATE, Case, FormerSide, Patient, Slide, SlideState
from pathal.study.rounds.model_file import withdraw_models


class Leftovers(BaseModel):
    """What removed rows leave in the data folder, for a worker to delete."""

    feature_keys: set[str] = set()
    content_hashes: set[str] = set()
    rows_by_round: dict[int, list[int]] = {}
    uploads: list[str] = []
    # Of jobs that were stopped: files whose features no row names, and when the last is written.
    unhashed: list[str] = []
    quiet_at: datetime | None = None

    def add(self, content_hash: str | None, *feature_keys: str | None) -> None:
        self.content_hashes.update(filter(None, [content_hash]))
        self.feature_keys.update(filter(None, feature_keys))


def require_none_running(session: Session, project: Project, *kinds: JobKind) -> None:
    if JobKind.ROUND in kinds:
        cancel_goals_round(session, project)
    for job in jobs.unfinished(session, project):
        if job.kind in kinds:
            raise ConflictError(
                f"A job ({job.kind}) may be writing about these slides. Wait for it, or cancel it."
            )


def remove_slides(
    session: Session, actor: User | None, project: Project, ids: Sequence[UUID]
) -> Leftovers:
    require_none_running(session, project, JobKind.ROUND, JobKind.SEALED_SCORE, JobKind.COMPARE)
    leftovers = Leftovers()
    freed: dict[UUID, int | None] = {}
    case_mates: set[UUID] = set()
    for part in in_parts(ids):
        cases = select(Slide.case_id).where(Slide.id.in_(part)).correlate(None)
        case_mates.update(session.scalars(select(Slide.id).where(Slide.case_id.in_(cases))))
        withdraw_models(session, part)
        _note_leftovers(session, part, leftovers)
        freed |= _free_copies(session, part)
        delete_rows(session, Base.metadata.tables[Slide.__tablename__], Slide.id.in_(part))
    drop_unused_cases_and_patients(session, project)
    current_label.refresh(session, project, case_mates - set(ids))
    enqueue_encoding(
        session, actor, project, [(key, freed[key]) for key in freed.keys() - set(ids)]
    )
    return leftovers


def delete_leftovers(
    session: Session, actor: User | None, project: Project, leftovers: Leftovers
) -> Job:
    [job] = jobs.enqueue(session, actor, project, JobKind.ERASE, leftovers.model_dump(mode="json"))
    return job


def drop_unused_cases_and_patients(session: Session, project: Project) -> None:
    """Their identifiers must not stay behind."""
    for table, key in ((Case, Slide.case_id), (Patient, Slide.patient_id)):
        has_slides = exists().where(key == table.id)
        session.execute(delete(table).where(table.project_id == project.id, ~has_slides))


def remember_sides(session: Session, project: Project, ids: Sequence[UUID]) -> None:
    """Of slides that a model has been trained or scored on, in case they are imported again."""
    modelled = exists().where(RoundSlide.slide_id == Slide.id, RoundSlide.round_id == Round.id)
    found = (
        select(Slide.content_hash, Patient.identifier, Patient.split)
        .join_from(Slide, Patient)
        .where(modelled.where(Round.folder.is_not(None)), Patient.split.is_not(None))
    )
    sides = {
        digest_of(sign): split
        for part in in_parts(ids)
        for *signs, split in session.execute(found.where(Slide.id.in_(part)))
        for sign in filter(None, signs)
    }
    known = set(session.scalars(select(FormerSide.digest).filter_by(project_id=project.id)))
    session.add_all(
        FormerSide(project_id=project.id, digest=digest, split=sides[digest])
        for digest in sides.keys() - known
    )


def _note_leftovers(session: Session, ids: Sequence[UUID], leftovers: Leftovers) -> None:
    slides = select(Slide.path, Slide.content_hash, Slide.stored_keys).where(Slide.id.in_(ids))
    for path, content_hash, keys in session.execute(slides):
        leftovers.add(content_hash, *keys)
        if is_upload(session.settings, path):
            leftovers.uploads.append(path)
    results = select(RoundSlide.round_id, RoundSlide.row).where(RoundSlide.slide_id.in_(ids))
    for round_id, row in session.execute(results):
        leftovers.rows_by_round.setdefault(round_id, []).append(row)


def _free_copies(session: Session, ids: Sequence[UUID]) -> dict[UUID, int | None]:
    """Returns, with their sizes, those that may have been set aside for being like one of these."""
    copies = session.scalars(select(Slide).where(Slide.duplicate_of_id.in_(ids))).all()
    for copy in copies:
        copy.duplicate_of_id = None
        copy.findings = [finding for finding in copy.findings if finding.code != DUPLICATE]
        copy.stale |= copy.state == SlideState.UNUSABLE
    session.flush()
    return {copy.id: copy.size_bytes for copy in copies if copy.state == SlideState.UNUSABLE}


def delete_rows(session: Session, table: Table, wanted: ColumnElement[Any]) -> None:
    """With the rows that point to them, and so on, so that no new table can be forgotten."""
    for other in Base.metadata.tables.values():
        for key in other.foreign_keys:
            if other is not table and key.column.table is table and key.ondelete != "SET NULL":
                delete_rows(session, other, key.parent.in_(select(key.column).where(wanted)))
    session.execute(delete(table).where(wanted))
