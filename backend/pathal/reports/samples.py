"""What spot checks have found."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import Field
from sqlalchemy import case, select

from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.reports.dashboard.review_yield import wilson_rate
from pathal.reports.dashboard.schemas import Rate
from pathal.study.models.labelling import QueueEntry
from pathal.study.models.labels import (
    LABEL_STATE,
    LabelState,
    SlideLabel,
)
from pathal.study.models.samples import (
    SpotCheck,
    SpotCheckSlide,
)
from pathal.study.models.slides import Slide


class Tally(Output):
    count: int
    of: int
    rate: Rate | None


class SpotCheckView(Output):
    id: int
    round: int
    created_at: datetime
    model_graded: int = Field(description="How many slides the sample stands for.")
    sampled: int
    unanswered: int = Field(description="Unread or disputed. The rates leave them out.")
    benign: str | None
    errors: Tally = Field(description="Of the slides that people labelled.")
    missed_cancers: Tally | None = Field(description="Of those that people found not benign.")
    wrongly_cleared: Tally | None = Field(description="Of those that the model called benign.")


def spot_check_view(session: Session, check: SpotCheck) -> SpotCheckView:
    names = check.round.names_now
    prediction = case(names, value=SpotCheckSlide.prediction).label("prediction")
    slides = session.execute(
        select(prediction, SlideLabel.label, LABEL_STATE)
        .join_from(SpotCheckSlide, QueueEntry)
        .join(Slide)
        .outerjoin(SlideLabel, SlideLabel.of(check.round.question))
        .where(SpotCheckSlide.check_id == check.id)
    ).all()
    read = [slide for slide in slides if slide.label is not None]
    benign = check.benign and names[check.benign]
    missed = _tally(slide.prediction == benign for slide in read if slide.label != benign)
    cleared = _tally(slide.label != benign for slide in read if slide.prediction == benign)
    unanswered = (LabelState.UNLABELLED, LabelState.DISPUTED)
    return SpotCheckView(
        id=check.id,
        round=check.round.number,
        created_at=check.created_at,
        model_graded=check.model_graded,
        sampled=len(slides),
        unanswered=sum(slide.label_state in unanswered for slide in slides),
        benign=benign,
        errors=_tally(slide.prediction != slide.label for slide in read),
        missed_cancers=missed if benign else None,
        wrongly_cleared=cleared if benign else None,
    )


def _tally(outcomes: Iterable[bool]) -> Tally:
    listed = list(outcomes)
    count, total = sum(listed), len(listed)
    return Tally(count=count, of=total, rate=wilson_rate(count, total) if total else None)
