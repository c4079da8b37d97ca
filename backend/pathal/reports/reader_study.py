"""What a reader study has found."""

from collections import defaultdict
from datetime import datetime
from itertools import chain

from pydantic import Field
from sqlalchemy import select

from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.agreement import (
    Agreement,
    Pair,
    ReaderPair,
    agreement,
    first_readings,
    pair_up,
    reader_pairs,
)
from pathal.study.models.labelling import EntryState, QueueEntry
from pathal.study.models.samples import ReaderStudy, StudyGroup, StudySlide
from pathal.study.samples.panel import stuck_entries


class ReaderAgreement(Agreement):
    reader: str


class GroupResult(Output):
    group: StudyGroup
    slides: int
    finished: int = Field(description="Slides that have all their readings.")
    waiting: int
    stuck: int = Field(description="Of those that wait, the ones with too few readers left.")
    not_blind: int = Field(description="Readings by admins, who could have looked the label up.")
    all_with_label: Agreement = Field(description="Every reading against the label.")
    all_readers: Agreement = Field(description="Every pair of readings of one slide.")
    with_label: list[ReaderAgreement] = Field(description="Against the label the round judged.")
    between_readers: list[ReaderPair]


class StudyView(Output):
    id: int
    round: int
    readers: int
    created_at: datetime
    groups: list[GroupResult]


def studies_of(session: Session, project: Project) -> list[ReaderStudy]:
    """Newest first."""
    studies = select(ReaderStudy).filter_by(project_id=project.id)
    return list(session.scalars(studies.order_by(ReaderStudy.id.desc())))


def study_view(session: Session, study: ReaderStudy) -> StudyView:
    stuck = stuck_entries(session, study.round.project)
    return StudyView(
        id=study.id,
        round=study.round.number,
        readers=study.readers,
        created_at=study.created_at,
        groups=[_group_result(session, study, group, stuck) for group in StudyGroup],
    )


def _group_result(
    session: Session, study: ReaderStudy, group: StudyGroup, stuck: set[int]
) -> GroupResult:
    members = select(StudySlide.entry_id).filter_by(study_id=study.id, group=group)
    slides = session.execute(
        members.add_columns(StudySlide.label, QueueEntry.state).join(QueueEntry)
    ).all()
    question, names = study.round.question, study.round.names_now
    scheme = question.scheme
    labels = {slide.entry_id: names[slide.label] for slide in slides}
    readings = first_readings(session, question, QueueEntry.id.in_(members))
    against_label = defaultdict(list)
    for reading in readings:
        pair = Pair(reading.patient_id, labels[reading.entry_id], reading.label)
        against_label[reading.reader].append(pair)
    between = pair_up(readings)
    return GroupResult(
        group=group,
        slides=len(slides),
        finished=sum(slide.state == EntryState.DONE for slide in slides),
        waiting=sum(slide.state == EntryState.OPEN for slide in slides),
        stuck=len(stuck & labels.keys()),
        not_blind=sum(not reading.blind for reading in readings),
        all_with_label=agreement([*chain(*against_label.values())], scheme),
        all_readers=agreement([*chain(*between.values())], scheme),
        with_label=[
            ReaderAgreement(**dict(agreement(pairs, scheme)), reader=reader)
            for reader, pairs in against_label.items()
        ],
        between_readers=reader_pairs(between, scheme),
    )
