from dataclasses import dataclass

from sqlalchemy import exists, select
from sqlalchemy.orm import aliased

from pathal.accounts.models import User
from pathal.exports.tables import Table, matching, mentioning
from pathal.grading.models import Assignment, QueueEntry, Reason
from pathal.projects.models import Project
from pathal.review.models import Review, Verdict
from pathal.review.schemas import ReviewRow
from pathal.schemas import Search
from pathal.slides.models import Patient, Slide


@dataclass(frozen=True)
class ReviewFilter:
    verdict: Verdict | None = None
    reason: Reason | None = None
    superseded: bool | None = None
    search: Search = None


def reviews_table(project: Project, wanted: ReviewFilter | None = None) -> Table[ReviewRow]:
    wanted = wanted or ReviewFilter()
    later = aliased(Review)
    superseded = exists().where(later.slide_id == Review.slide_id, later.id > Review.id)
    query = (
        select(*Review.__table__.c, Slide.file, Patient.identifier.label("patient"))
        .add_columns(User.name.label("reviewer"), QueueEntry.reason, superseded.label("superseded"))
        .join_from(Review, Slide)
        .join(Patient)
        .join(User, User.id == Review.user_id)
        .join(Assignment, Assignment.id == Review.assignment_id)
        .join(QueueEntry, QueueEntry.id == Assignment.entry_id)
        .where(Review.project_id == project.id, *matching((superseded, wanted.superseded)))
        .where(*matching((Review.verdict, wanted.verdict), (QueueEntry.reason, wanted.reason)))
        .where(*mentioning(wanted.search, Slide.file, Patient.identifier, User.name))
        .order_by(Review.id.desc())
    )
    return Table("reviews", ReviewRow, query)
