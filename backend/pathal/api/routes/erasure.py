from fastapi import APIRouter

from pathal.api.access import Admin, Db
from pathal.api.job_schemas import DeletingJob
from pathal.core.schemas import Id
from pathal.study.erasure import service

router = APIRouter(tags=["slides"])


@router.delete("/projects/{name}/patients/{patient_id}", status_code=202)
def erase_patient(session: Db, admin: Admin, patient_id: Id) -> DeletingJob:
    """Erase a patient who has withdrawn, with their slides, readings and features. For good."""
    return DeletingJob.model_validate(
        service.erase_patient(session, admin.user, admin.project, patient_id)
    )
