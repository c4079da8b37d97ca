from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Response

from pathal.api.access import Admin, CurrentUser, Db, OwnAssignment, Reader
from pathal.api.paging import Lister
from pathal.core.errors import NotSignedInError
from pathal.core.schemas import Id, Page
from pathal.platform.models.projects import Role
from pathal.platform.projects import lock_queue
from pathal.study import readers_work
from pathal.study.labelling import queue, requests
from pathal.study.labelling.listings import (
    EntryFilter,
    ReadingFilter,
    entries_table,
    history_table,
    readings_table,
)
from pathal.study.labelling.review_schemas import ModelOpinion
from pathal.study.labelling.schemas import (
    Answer,
    EntryRow,
    Lease,
    NextSlide,
    OwnHistoryRow,
    OwnReading,
    Queued,
    QueueStatus,
    ReadingRow,
    ReRead,
)
from pathal.study.rounds.pointing import Pointing, pointing
from pathal.study.rounds.review_evidence import opinion_after_answer

MAY_BE_EMPTY: dict[int | str, dict[str, Any]] = {204: {"description": "There is none."}}


async def _from_its_author(
    user: CurrentUser, x_author: Annotated[Id | None, Header()] = None
) -> None:
    """A browser's tabs share one sign-in, which can change under a page and its unsent answers."""
    if x_author not in (None, user.id):
        raise NotSignedInError("Someone else has signed in since. Sign in again to go on.")


FROM_ITS_AUTHOR = [Depends(_from_its_author)]

router = APIRouter(tags=["grading"], dependencies=FROM_ITS_AUTHOR)


@router.post("/projects/{name}/queue/next", response_model=NextSlide, responses=MAY_BE_EMPTY)
def next_to_grade(session: Db, reader: Reader) -> NextSlide | Response:
    """The caller's open assignment, or a new one, and the one after it to fetch ahead."""
    return readers_work.next_slide(session, reader, queue.GRADING) or Response(status_code=204)


@router.get("/projects/{name}/queue/status")
def grading_status(session: Db, reader: Reader) -> QueueStatus:
    return queue.status(session, reader, queue.GRADING)


@router.get("/projects/{name}/pointing")
def get_pointing(session: Db, reader: Reader) -> list[Pointing]:
    """What a mark can be, for each question with classes, and whether more would help."""
    return pointing(session, reader.project)


@router.post("/assignments/{assignment_id}/lease")
def renew_lease(session: Db, own: OwnAssignment) -> Lease:
    lock_queue(session, own.member.project)
    queue.renew(session, own.assignment)
    return Lease.model_validate(own.assignment)


@router.post("/assignments/{assignment_id}/reading")
def answer(session: Db, own: OwnAssignment, body: Answer) -> OwnReading:
    """Safe to repeat. A different answer gets 409 unless it names the reading it supersedes.

    The outcome `withdrawn` undoes that reading, and makes the slide the caller's next again.
    """
    reading = readers_work.record_answer(session, own.member, own.assignment, body)
    return OwnReading.model_validate(reading)


@router.get(
    "/assignments/{assignment_id}/model", response_model=ModelOpinion, responses=MAY_BE_EMPTY
)
def model_opinion(session: Db, own: OwnAssignment) -> ModelOpinion | Response:
    """The model's grade and attention: after the answer, and if the project shows them."""
    return opinion_after_answer(session, own.member, own.assignment) or Response(status_code=204)


@router.get("/projects/{name}/readings", response_model=Page[ReadingRow] | Page[OwnHistoryRow])
def list_readings(
    reader: Reader, lister: Lister, wanted: Annotated[ReadingFilter, Depends()], mine: bool = False
) -> Response:
    """Newest first. Admins get everyone's, unless they ask for `mine`; others get their own."""
    if reader.is_admin and not mine:
        return lister.answer(readings_table(reader.project, wanted), reader.project)
    if wanted.search:
        reader.require(Role.ADMIN)  # A match would tell the file name.
    return lister.answer(history_table(reader, wanted), reader.project)


@router.get("/projects/{name}/queue", response_model=Page[EntryRow])
def list_queue(admin: Admin, lister: Lister, wanted: Annotated[EntryFilter, Depends()]) -> Response:
    return lister.answer(entries_table(admin.project, wanted), admin.project)


@router.post("/projects/{name}/queue")
def queue_re_read(session: Db, admin: Admin, body: ReRead) -> Queued:
    """Queue slides for blind reading by people who have not read them."""
    return requests.queue_re_read(session, admin.user, admin.project, body)


@router.delete("/projects/{name}/queue/{entry_id}", status_code=204)
def withdraw_from_queue(session: Db, admin: Admin, entry_id: Id) -> None:
    readers_work.withdraw_entry(session, admin.user, admin.project, entry_id)
