from fastapi import APIRouter, Response
from sqlalchemy import exists, select

from pathal.api.access import Admin, Db, VisibleSlide
from pathal.api.job_schemas import DeletingJob
from pathal.api.paging import Lister
from pathal.core.schemas import Id, Page
from pathal.platform.models.projects import Role
from pathal.platform.search import Search
from pathal.reports.kept_columns import KeptColumn, kept_columns
from pathal.reports.tables.cases import CaseRow, PatientRow, cases_table, patients_table
from pathal.study.cohort.cases import Companion, companions_of
from pathal.study.erasure import service as erasure
from pathal.study.models.labelling import Assignment
from pathal.study.models.slides import Split

router = APIRouter(tags=["cases"])


@router.get("/projects/{name}/patients", response_model=Page[PatientRow])
def list_patients(
    admin: Admin, lister: Lister, search: Search = None, split: Split | None = None
) -> Response:
    return lister.answer(patients_table(admin.project, search, split), admin.project)


@router.get("/projects/{name}/cases", response_model=Page[CaseRow])
def list_cases(
    admin: Admin, lister: Lister, search: Search = None, split: Split | None = None
) -> Response:
    return lister.answer(cases_table(admin.project, search, split), admin.project)


@router.get("/slides/{slide_id}/companions")
def list_companions(session: Db, access: VisibleSlide) -> list[Companion]:
    """For admins, and for whoever has been given the slide. Others could map the cases with it."""
    member, slide = access.member, access.slide
    given = exists().where(Assignment.slide_id == slide.id, Assignment.user_id == member.user.id)
    if not session.scalar(select(given)):
        member.require(Role.ADMIN)
    return companions_of(session, slide)


@router.get("/projects/{name}/columns")
def list_kept_columns(session: Db, admin: Admin) -> list[KeptColumn]:
    """Those of the project's manifests that it has no other use for."""
    return kept_columns(session, admin.project)


@router.delete("/projects/{name}/patients/{patient_id}", status_code=202)
def erase_patient(session: Db, admin: Admin, patient_id: Id) -> DeletingJob:
    """Erase a patient who has withdrawn, with their slides, readings and features. For good."""
    job = erasure.erase_patient(session, admin.user, admin.project, patient_id)
    return DeletingJob.model_validate(job)
