from dataclasses import dataclass

from sqlalchemy import exists, select
from sqlalchemy.orm import aliased

from pathal.core.schemas import Line
from pathal.platform.listing import Listing, matching
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.search import Search, mentioning
from pathal.study.labelling.review_schemas import ReviewRow
from pathal.study.models.labelling import Assignment, QueueEntry, Reason
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Review, Verdict
from pathal.study.models.slides import Patient, Slide


@dataclass(frozen=True)
class ReviewFilter:
    verdict: Verdict | None = None
    reason: Reason | None = None
    question: Line | None = None
    superseded: bool | None = None
    search: Search = None


def reviews_table(project: Project, wanted: ReviewFilter | None = None) -> Listing[ReviewRow]:
    wanted = wanted or ReviewFilter()
    later = aliased(Review)
    superseded = Review.set_aside | exists().where(
        later.slide_id == Review.slide_id,
        later.question_id == Review.question_id,
        later.id > Review.id,
    )
    query = (
        select(*Review.__table__.c, Slide.file, Patient.identifier.label("patient"))
        .add_columns(User.name.label("reviewer"), QueueEntry.reason, superseded.label("superseded"))
        .add_columns(Question.key.label("question"))
        .join_from(Review, Slide)
        .join(Question, Question.id == Review.question_id)
        .join(Patient)
        .join(User, User.id == Review.user_id)
        .join(Assignment, Assignment.id == Review.assignment_id)
        .join(QueueEntry, QueueEntry.id == Assignment.entry_id)
        .where(Review.project_id == project.id, *matching((superseded, wanted.superseded)))
        .where(*matching((Review.verdict, wanted.verdict), (QueueEntry.reason, wanted.reason)))
        .where(*matching((Question.key, wanted.question)))
        .where(*mentioning(wanted.search, Slide.file, Patient.identifier, User.name))
        .order_by(Review.id.desc())
    )
    return Listing("reviews", ReviewRow, query)
