"""How often flags were upheld, and what the random controls say of the labels never flagged."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import select

from pathal.core.intervals import Rate, exact_rate
from pathal.core.label_errors import LabelErrors
from pathal.core.schemas import Output
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.reports.tables.reviews import ReviewFilter, reviews_table
from pathal.study.labelling.queue import open_entries
from pathal.study.models.draws import Sample, SampleKind
from pathal.study.models.labelling import Assignment, Purpose, QueueEntry, Reason
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Review, Verdict
from pathal.study.models.rounds import Round
from pathal.study.questions.asked import first_question


class ReviewYield(Output):
    reviewed: int
    corrected: int
    excluded: int
    rate: Rate | None = Field(description="Corrected, of those reviewed and not excluded.")


class LastAudit(Output):
    round: int
    errors: LabelErrors
    text: str


class ReviewSummary(Output):
    flagged: ReviewYield
    controls: ReviewYield
    held_out: ReviewYield = Field(description="Test and sealed labels, drawn at random.")
    disputes_settled: int
    audit: LastAudit | None = Field(
        description="The model's own estimate, from the last round of `auto` that flagged labels."
    )
    error_rate: Rate | None = Field(
        description="The estimated share of training labels that were wrong before review. Null "
        "until a round's flags, and some of its controls, have verdicts."
    )


class Draw(NamedTuple):
    """A round's training labels. Each list says, for each verdict, whether the label was wrong."""

    known: list[bool]  # The flags up to this round, and the controls before it.
    others: int  # How many more labels there are.
    controls: list[bool]  # A random sample of those others.


def review_summary(
    session: Session, project: Project, until: datetime | None = None
) -> ReviewSummary:
    """Of the reviews that were asked for before `until`, or of all."""
    question, until = first_question(project), until or now()
    standing = reviews_table(project, ReviewFilter(superseded=False, question=question.key))
    reviews = session.execute(standing.query.where(QueueEntry.created_at <= until))
    verdicts = Counter((review.reason, review.verdict) for review in reviews)

    def of(reason: Reason) -> ReviewYield:
        corrected, excluded = verdicts[reason, Verdict.CORRECT], verdicts[reason, Verdict.EXCLUDE]
        judged = corrected + verdicts[reason, Verdict.CONFIRM]
        rate = exact_rate(corrected, judged) if judged else None
        return ReviewYield(
            reviewed=judged + excluded, corrected=corrected, excluded=excluded, rate=rate
        )

    return ReviewSummary(
        flagged=of(Reason.FLAGGED),
        controls=of(Reason.CONTROL),
        held_out=of(Reason.HELD_OUT_CHECK),
        audit=_last_audit(session, question, until),
        disputes_settled=of(Reason.DISPUTED).reviewed,
        error_rate=_error_rate(session, project, question, until),
    )


def _last_audit(session: Session, question: Question, until: datetime) -> LastAudit | None:
    done = select(Round.number, Round.metrics).filter_by(question_id=question.id)
    done = done.join(Round.job).where(Job.created_at <= until)
    for number, metrics in session.execute(done.order_by(Round.id.desc())):
        if metrics and (errors := metrics.label_errors):
            return LastAudit(round=number, errors=errors, text=errors.describe())
    return None


def _error_rate(
    session: Session, project: Project, question: Question, until: datetime
) -> Rate | None:
    """Flags are reviewed worst first, so those with a verdict say nothing of those without.

    A round therefore counts only once no flag up to it is waiting.
    """
    judged = session.execute(
        select(QueueEntry.id, QueueEntry.round_id, QueueEntry.reason, Review.verdict)
        .join_from(Review, Assignment)
        .join(QueueEntry)
        .where(Review.question_id == question.id, ~Review.set_aside)
        .where(QueueEntry.reason.in_((Reason.FLAGGED, Reason.CONTROL)))
        .order_by(Review.id)
    )
    last = {each.id: each for each in judged}
    verdicts = [each for each in last.values() if each.verdict != Verdict.EXCLUDE]
    flags = open_entries(project, Purpose.REVIEW).filter_by(question_id=question.id)
    waiting = session.scalars(flags.filter_by(reason=Reason.FLAGGED))
    held_up = {each.round_id for each in waiting if each.round_id and each.id not in last}

    draws = []
    samples = select(Sample).filter_by(project_id=project.id, kind=SampleKind.CONTROL)
    for sample in session.scalars(samples.where(Sample.created_at <= until)):
        if any(round_id <= sample.round_id for round_id in held_up):
            continue
        own, known = list[bool](), list[bool]()
        for each in verdicts:
            if each.round_id <= sample.round_id:
                is_own = (each.round_id, each.reason) == (sample.round_id, Reason.CONTROL)
                (own if is_own else known).append(each.verdict == Verdict.CORRECT)
        draws.append(Draw(known, sample.population, own))
    return share_wrong(draws)


def share_wrong(draws: Sequence[Draw]) -> Rate | None:
    """Of a round's labels: (known wrong + others × the controls' rate) / all of them.

    The rate is of all rounds' controls together, and rounds weigh as their controls do.
    """
    controls = [is_wrong for draw in draws for is_wrong in draw.controls]
    if not controls:
        return None
    known_wrong = others = 0.0
    for draw in draws:
        weight = len(draw.controls) / len(controls) / (len(draw.known) + draw.others)
        known_wrong += weight * sum(draw.known)
        others += weight * draw.others
    rate = exact_rate(sum(controls), len(controls))
    return Rate(**{end: known_wrong + others * share for end, share in rate})
