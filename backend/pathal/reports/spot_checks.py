"""What spot checks have found."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import exists, or_, select

from pathal.core.intervals import Rate, wilson_rate
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.models.draws import Sample, SampleItem, SampleKind
from pathal.study.models.labels import LabelState, SlideLabel
from pathal.study.models.rounds import PseudoLabel
from pathal.study.samples.first_answers import answers_to


class Tally(Output):
    count: int
    of: int
    rate: Rate | None


class SpotCheckView(Output):
    """It rests on first, blind answers. A second look settles those that differ from the model."""

    id: int
    round: int
    created_at: datetime
    seed: int | None
    model_graded: int = Field(description="How many slides the sample stands for.")
    sampled: int
    unanswered: int = Field(description="Unread or disputed. The rates leave them out.")
    not_counted: int = Field(description="Not read blind, given no grade, or erased.")
    benign: str | None
    differences: Tally = Field(description="From the first reading, whoever was wrong.")
    errors: Tally = Field(description="The differences that no second look has overturned.")
    unconfirmed: int = Field(description="Errors that rest on one reader, and may be theirs.")
    missed_cancers: Tally | None = Field(description="Of those that people found not benign.")
    wrongly_cleared: Tally | None = Field(description="Of those that the model called benign.")
    pseudo_label_errors: Tally = Field(description="Of the slides that had a pseudo-label.")


class _Checked(NamedTuple):
    model: int
    first: int
    second_look: int | None
    was_pseudo_labelled: bool

    @property
    def people(self) -> int:
        return self.second_look or self.first

    @property
    def is_error(self) -> bool:
        return self.people != self.model


def spot_checks(session: Session, project: Project) -> Sequence[SpotCheckView]:
    """Newest first."""
    checks = select(Sample).filter_by(project_id=project.id, kind=SampleKind.SPOT_CHECK)
    newest_first = session.scalars(checks.order_by(Sample.id.desc())).all()
    return [spot_check_view(session, check) for check in newest_first]


def spot_check_view(session: Session, check: Sample) -> SpotCheckView:
    question, answers = check.round.question, answers_to(session, check)
    today = question.classes_now
    was_pseudo_labelled = exists().where(
        PseudoLabel.slide_id == SampleItem.slide_id,
        PseudoLabel.round_id == check.round_id,
        PseudoLabel.created_at <= check.created_at,
        or_(PseudoLabel.ended_at.is_(None), PseudoLabel.ended_at > check.created_at),
    )
    its_label = (SlideLabel.slide_id == SampleItem.slide_id) & (
        SlideLabel.question_id == question.id
    )
    items = session.execute(
        select(SampleItem.slide_id, SampleItem.class_id, SlideLabel.state, was_pseudo_labelled)
        .outerjoin(SlideLabel, its_label)
        .where(SampleItem.sample_id == check.id)
    )
    read, unanswered = [], 0
    for slide_id, class_id, state, guessed in items:
        if slide_id is None:
            continue
        heard = answers[slide_id]
        if heard.reference:
            read.append(
                _Checked(today[class_id].id, heard.reference, heard.on_second_look, guessed)
            )
        else:
            unanswered += state in (None, LabelState.UNLABELLED, LabelState.DISPUTED)

    benign = today[check.negative_class_id] if check.negative_class_id else None
    positives = [each for each in read if benign and each.people != benign.id]
    cleared = [each for each in read if benign and each.model == benign.id]
    return SpotCheckView(
        id=check.id,
        round=check.round.number,
        created_at=check.created_at,
        seed=check.seed,
        model_graded=check.population,
        sampled=check.size,
        unanswered=unanswered,
        not_counted=check.size - len(read) - unanswered,
        benign=benign and benign.name,
        differences=_tally(each.first != each.model for each in read),
        errors=_tally(each.is_error for each in read),
        unconfirmed=sum(each.is_error and not each.second_look for each in read),
        missed_cancers=benign and _tally(each.model == benign.id for each in positives),
        wrongly_cleared=benign and _tally(each.is_error for each in cleared),
        pseudo_label_errors=_tally(each.is_error for each in read if each.was_pseudo_labelled),
    )


def _tally(outcomes: Iterable[bool]) -> Tally:
    listed = list(outcomes)
    count, total = sum(listed), len(listed)
    return Tally(count=count, of=total, rate=wilson_rate(count, total) if total else None)
