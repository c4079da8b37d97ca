"""How often flags were upheld, and what the random controls say of the labels never flagged."""

from collections import Counter
from datetime import datetime

from sqlalchemy import select

from pathal.core.intervals import wilson
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.schemas import LastAudit, Rate, ReviewSummary, ReviewYield
from pathal.reports.tables.reviews import ReviewFilter, reviews_table
from pathal.study.labelling.queue import open_entries
from pathal.study.models.draws import Sample, SampleKind
from pathal.study.models.labelling import Assignment, Purpose, QueueEntry, Reason
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Review, Verdict
from pathal.study.models.rounds import Round
from pathal.study.questions.asked import first_question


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
        rate = wilson_rate(corrected, judged) if judged else None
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
    """Each round's controls stand for the labels that it drew them from. The rest are counted.

    Flags are reviewed worst first, so those with a verdict say nothing of those without. A round
    therefore counts only once no flag up to it is waiting. Rounds weigh as their controls do.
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

    known_share = unknown_share = 0.0
    wrong = controls = 0
    samples = select(Sample).filter_by(project_id=project.id, kind=SampleKind.CONTROL)
    for sample in session.scalars(samples.where(Sample.created_at <= until)):
        if any(round_id <= sample.round_id for round_id in held_up):
            continue
        own, known = list[bool](), list[bool]()
        for each in verdicts:
            if each.round_id <= sample.round_id:
                is_own = (each.round_id, each.reason) == (sample.round_id, Reason.CONTROL)
                (own if is_own else known).append(each.verdict == Verdict.CORRECT)
        labels = sample.population + len(known)
        known_share += len(own) * sum(known) / labels
        unknown_share += len(own) * sample.population / labels
        wrong, controls = wrong + sum(own), controls + len(own)
    if not controls:
        return None
    rate = wilson_rate(wrong, controls)
    return Rate(**{end: (known_share + unknown_share * share) / controls for end, share in rate})


def wilson_rate(hits: int, trials: int) -> Rate:
    low, high = wilson(hits / trials, trials)
    return Rate(value=hits / trials, low=low, high=high)
