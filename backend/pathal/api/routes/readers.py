from fastapi import APIRouter

from pathal.api.access import Admin, Db
from pathal.api.paging import Window
from pathal.core.schemas import Id, Input, Line, Page
from pathal.platform.accounts.service import get_user
from pathal.reports.dashboard.overturned import ReaderRecord, reader_records
from pathal.study import setting_aside
from pathal.study.labelling import requests
from pathal.study.questions.asked import question_with_classes
from pathal.study.setting_aside import Restored, SetAside

router = APIRouter(prefix="/projects/{name}", tags=["readers"])


class NamedReader(Input):
    reader: Line | None


@router.get("/readers/overturned")
def list_overturned(
    session: Db, admin: Admin, window: Window, question: Line | None = None
) -> Page[ReaderRecord]:
    """What reviewers have made of each reader's answers: to the first question, or to this one."""
    return window.of(reader_records(session, question_with_classes(admin.project, question)))


@router.put("/readers/{user_name}/set-aside")
def set_reader_aside(session: Db, admin: Admin, user_name: Line) -> SetAside:
    """No label rests on their answers so far, and others read those slides again."""
    return setting_aside.set_aside(session, admin.user, admin.project, get_user(session, user_name))


@router.delete("/readers/{user_name}/set-aside")
def restore_reader(session: Db, admin: Admin, user_name: Line) -> Restored:
    """Their answers count again, and the readings that were to replace them are called off."""
    return setting_aside.restore(session, admin.user, admin.project, get_user(session, user_name))


@router.put("/queue/{entry_id}/reader", status_code=204)
def give_entry(session: Db, admin: Admin, entry_id: Id, body: NamedReader) -> None:
    """Keep one of the entry's answers for this person. Null leaves it to anyone."""
    requests.give_entry(session, admin, entry_id, body.reader)
