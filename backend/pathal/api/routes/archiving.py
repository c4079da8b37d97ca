from fastapi import APIRouter

from pathal.api.access import IN_TURN, AdminEvenIfArchived, Db
from pathal.api.project_schemas import ProjectView
from pathal.study.closing import archiving, deleting

router = APIRouter(prefix="/projects/{name}", tags=["projects"])


@router.put("/archive")
def archive_project(session: Db, admin: AdminEvenIfArchived) -> ProjectView:
    """Stop its jobs and its goal, and close it to readers. Any change then gets 423."""
    archiving.archive(session, admin.user, admin.project)
    return ProjectView.of(admin.project, admin.role)


@router.delete("/archive")
def unarchive_project(session: Db, admin: AdminEvenIfArchived) -> ProjectView:
    """Its queue, its goal and any encoding go on where they stopped."""
    archiving.unarchive(session, admin.user, admin.project)
    return ProjectView.of(admin.project, admin.role)


@router.delete("", status_code=204, dependencies=IN_TURN)
def delete_project(session: Db, admin: AdminEvenIfArchived) -> None:
    """For good. It must be archived. Its rows go at once, and a worker deletes its files."""
    deleting.delete_project(session, admin.user, admin.project)
