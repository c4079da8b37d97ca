"""What reader studies and spot checks have found."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from pydantic import Field
from sqlalchemy import case, select

from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.agreement import (
    Pair,
    agreement,
    first_blind_readings,
    pair_up,
    reader_pairs,
)
from pathal.reports.dashboard.review_yield import wilson_rate
from pathal.reports.dashboard.schemas import Agreement, Rate, ReaderPair
from pathal.study.models.labelling import EntryState, QueueEntry
from pathal.study.models.labels import (
    LABEL_STATE,
    LabelState,
    SlideLabel,
)
from pathal.study.models.samples import (
    ReaderStudy,
    SpotCheck,
    SpotCheckSlide,
    StudyGroup,
    StudySlide,
)
from pathal.study.models.slides import Slide


class ReaderAgreement(Agreement):
    reader: str


class GroupResult(Output):
    group: StudyGroup
    slides: int
    finished: int = Field(description="Slides that have all their readings.")
    with_label: list[ReaderAgreement] = Field(description="Against the label the round judged.")
    between_readers: list[ReaderPair]


class StudyView(Output):
    id: int
    round: int
    readers: int
    created_at: datetime
    groups: list[GroupResult]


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


def study_view(session: Session, project: Project, study: ReaderStudy) -> StudyView:
    return StudyView(
        id=study.id,
        round=study.round.number,
        readers=study.readers,
        created_at=study.created_at,
        groups=[_group_result(session, study, group) for group in StudyGroup],
    )


def _group_result(session: Session, study: ReaderStudy, group: StudyGroup) -> GroupResult:
    members = select(StudySlide.entry_id).where(
        StudySlide.study_id == study.id, StudySlide.group == group
    )
    slides = session.execute(
        members.add_columns(StudySlide.label, QueueEntry.state).join(QueueEntry)
    ).all()
    question, names = study.round.question, study.round.names_now
    labels = {slide.entry_id: names[slide.label] for slide in slides}
    readings = first_blind_readings(session, question, QueueEntry.id.in_(members))
    against_label = defaultdict(list)
    for reading in readings:
        pair = Pair(reading.patient_id, labels[reading.entry_id], reading.label)
        against_label[reading.reader].append(pair)
    return GroupResult(
        group=group,
        slides=len(slides),
        finished=sum(slide.state == EntryState.DONE for slide in slides),
        with_label=[
            ReaderAgreement(**dict(agreement(pairs, question.scheme)), reader=reader)
            for reader, pairs in against_label.items()
        ],
        between_readers=reader_pairs(pair_up(readings), question.scheme),
    )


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
