"""How often flags were upheld, and what the random controls say of the labels never flagged."""

import math
from collections import Counter
from functools import partial

from sqlalchemy import ColumnElement, select

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.schemas import Rate, ReviewSummary, ReviewYield
from pathal.reports.tables.reviews import ReviewFilter, reviews_table
from pathal.study.cohort.counting import outside_training, slide_count
from pathal.study.models.labelling import QueueEntry, Reason
from pathal.study.models.labels import (
    LabelState,
    SlideLabel,
)
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Verdict
from pathal.study.models.slides import Patient, Slide, Split
from pathal.study.questions.asked import (
    first_question,
)

_Z_95 = 1.96


def review_summary(session: Session, project: Project) -> ReviewSummary:
    question = first_question(project)
    reviews = reviews_table(project, ReviewFilter(superseded=False, question=question.key)).rows(
        session
    )
    verdicts = Counter((review.reason, review.verdict) for review in reviews)

    def of(reason: Reason) -> ReviewYield:
        corrected, excluded = verdicts[reason, Verdict.CORRECT], verdicts[reason, Verdict.EXCLUDE]
        judged = corrected + verdicts[reason, Verdict.CONFIRM]
        rate = wilson_rate(corrected, judged) if judged else None
        return ReviewYield(
            reviewed=judged + excluded, corrected=corrected, excluded=excluded, rate=rate
        )

    flagged, controls = of(Reason.FLAGGED), of(Reason.CONTROL)
    sizes = _stratum_sizes(session, project, question)
    return ReviewSummary(
        flagged=flagged,
        controls=controls,
        disputes_settled=of(Reason.DISPUTED).reviewed,
        error_rate=combine(list(zip(sizes, (flagged.rate, controls.rate), strict=True))),
    )


def _stratum_sizes(session: Session, project: Project, question: Question) -> tuple[int, int]:
    """Training labels that were flagged, and the rest. A dispute had no label to be wrong."""

    def queued_as(reason: Reason) -> ColumnElement[bool]:
        entries = select(QueueEntry.slide_id).where(QueueEntry.question_id == question.id)
        return Slide.id.in_(entries.where(QueueEntry.reason == reason))

    has_label = SlideLabel.of(question) & (SlideLabel.state == LabelState.LABELLED)
    labelled = partial(slide_count, project, has_label)
    trained_on = Slide.patient.has(Patient.split == Split.TRAIN)
    undisputed = (
        labelled()
        - labelled(outside_training(project))
        - labelled(trained_on, queued_as(Reason.DISPUTED))
    )
    flagged = labelled(trained_on, queued_as(Reason.FLAGGED), ~queued_as(Reason.DISPUTED))
    labels, in_pool = session.execute(select(undisputed, flagged)).one()
    return in_pool, labels - in_pool


def wilson_rate(hits: int, trials: int) -> Rate:
    share = hits / trials
    centre = (hits + _Z_95**2 / 2) / (trials + _Z_95**2)
    margin = _Z_95 * math.sqrt(hits * (1 - share) + _Z_95**2 / 4) / (trials + _Z_95**2)
    return Rate(value=share, low=max(0, centre - margin), high=min(1, centre + margin))


def combine(strata: list[tuple[int, Rate | None]]) -> Rate | None:
    """The rate over strata of known size, with Zou and Donner's interval for a sum.

    None until every stratum that has slides has a verdict.
    """
    total = sum(size for size, _ in strata)
    known = [(size / total, rate) for size, rate in strata if size and rate]
    if not known or len(known) < sum(size > 0 for size, _ in strata):
        return None
    value = sum(weight * rate.value for weight, rate in known)
    below = math.hypot(*(weight * (rate.value - rate.low) for weight, rate in known))
    above = math.hypot(*(weight * (rate.high - rate.value) for weight, rate in known))
    return Rate(value=value, low=value - below, high=value + above)
