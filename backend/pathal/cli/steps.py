"""Whole tasks, run to their end: what the commands and the demo are made of."""

from uuid import UUID

from sqlalchemy import select

from pathal.cli.waiting import owning_jobs, run_here, wait_for
from pathal.core.progress import Progress
from pathal.core.round_settings import RoundSettings
from pathal.platform.database import Database, Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.jobs import Job, JobKind
from pathal.platform.projects import get_project
from pathal.study.imports.schemas import ImportReport, ImportRequest
from pathal.study.imports.service import count_usable, start_import
from pathal.study.models.slides import Slide
from pathal.study.rounds import service as rounds
from pathal.study.rounds.schemas import RoundView


def import_and_encode(
    database: Database, name: str, request: ImportRequest, progress: Progress
) -> ImportReport:
    def start(session: Session) -> Job:
        return start_import(session, None, get_project(session, name), request)

    with owning_jobs(database):
        job = run_here(database, start, progress)
        assert job.result is not None
        report = ImportReport.model_validate(job.result)
        if request.dry_run:
            return report
        with database.transaction() as session:
            chunks = jobs.unfinished(session, get_project(session, name), JobKind.ENCODE)
        wait_for(database, [chunk.id for chunk in chunks], progress)
    imported = set(map(UUID, job.result["slide_ids"]))
    with database.transaction() as session:
        slides = session.scalars(select(Slide).where(Slide.project_id == job.project_id))
        own = [slide for slide in slides if slide.id in imported]
        return count_usable(session, get_project(session, name), report, own)


def run_round(
    database: Database, name: str, settings: RoundSettings, progress: Progress, *, wait: bool = True
) -> RoundView:
    with owning_jobs(database):
        with database.transaction() as session:
            round_ = rounds.launch(session, None, get_project(session, name), settings)
        if wait:
            wait_for(database, [round_.job_id], progress)
    with database.transaction() as session:
        return RoundView.of(rounds.get_round(session, get_project(session, name), round_.number))
