from typing import Annotated

from fastapi import APIRouter, Depends, Response

from pathal.api.access import Admin, Db, OwnAssignment, Reviewer
from pathal.api.paging import Lister
from pathal.api.routes.grading import FROM_ITS_AUTHOR, MAY_BE_EMPTY
from pathal.core.schemas import Id, Page
from pathal.platform.listing import Listing
from pathal.platform.models.projects import Role
from pathal.reports.tables.reviews import ReviewFilter, reviews_table
from pathal.study.labelling import queue
from pathal.study.labelling import verdicts as service
from pathal.study.labelling.review_schemas import (
    Evidence,
    NewVerdict,
    OwnReview,
    ReviewHistoryRow,
    ReviewRow,
)
from pathal.study.labelling.schemas import NextSlide, QueueStatus
from pathal.study.models.reviews import Review
from pathal.study.readers_work import next_slide
from pathal.study.rounds.review_evidence import gather_evidence

router = APIRouter(tags=["review"], dependencies=FROM_ITS_AUTHOR)


@router.post("/projects/{name}/review/next", response_model=NextSlide, responses=MAY_BE_EMPTY)
def next_to_review(session: Db, reviewer: Reviewer) -> NextSlide | Response:
    """The most doubtful label, or a control. Send a blind reading, then a verdict."""
    return next_slide(session, reviewer, queue.REVIEW) or Response(status_code=204)


@router.get("/projects/{name}/review/status")
def review_status(session: Db, reviewer: Reviewer) -> QueueStatus:
    return queue.status(session, reviewer, queue.REVIEW)


@router.get("/assignments/{assignment_id}/evidence")
def get_evidence(session: Db, own: OwnAssignment) -> Evidence:
    """Refused until the reviewer has graded the slide blind."""
    return gather_evidence(session, own.member, own.assignment)


@router.post("/assignments/{assignment_id}/verdict")
def give_verdict(session: Db, own: OwnAssignment, body: NewVerdict) -> OwnReview:
    """Safe to repeat. A different verdict gets 409 unless it names the one it supersedes."""
    review = service.record_verdict(session, own.member, own.assignment, body)
    return OwnReview.model_validate(review)


@router.get("/projects/{name}/reviews", response_model=Page[ReviewRow] | Page[ReviewHistoryRow])
def list_reviews(
    reviewer: Reviewer,
    lister: Lister,
    wanted: Annotated[ReviewFilter, Depends()],
    mine: bool = False,
) -> Response:
    """Newest first. Admins get everyone's, unless they ask for `mine`; others get their own."""
    table = reviews_table(reviewer.project, wanted)
    if reviewer.is_admin and not mine:
        return lister.answer(table, reviewer.project)
    if wanted.search:
        reviewer.require(Role.ADMIN)  # A match would tell the file name.
    own = table.query.where(Review.user_id == reviewer.user.id)
    return lister.answer(Listing(table.name, ReviewHistoryRow, own), reviewer.project)


@router.post("/projects/{name}/reviews/{review_id}/reopen", status_code=204)
def reopen_review(session: Db, admin: Admin, review_id: Id) -> None:
    """Queue the slide for another reviewer. This verdict holds until theirs replaces it."""
    service.send_back(session, admin, review_id)
