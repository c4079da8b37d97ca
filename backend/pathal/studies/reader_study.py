"""Do readers agree less on the slides that a round calls hard or noisy?"""

import random
from collections import defaultdict
from uuid import UUID

from sqlalchemy import select

from pathal.audit import service as audit
from pathal.dashboard.agreement import (
    Pair,
    agreement,
    first_blind_readings,
    pair_up,
    reader_pairs,
)
from pathal.database import Session
from pathal.errors import ConflictError
from pathal.grading.models import EntryState, QueueEntry, Reason
from pathal.grading.queue import new_entry
from pathal.projects.models import Project
from pathal.projects.service import Member, lock
from pathal.rounds.models import PoolEntry, Round, RoundSlide
from pathal.rounds.service import trained_round
from pathal.rounds.settings import Complexity
from pathal.slides.models import Slide, SlideState
from pathal.studies.models import ReaderStudy, StudyGroup, StudySlide
from pathal.studies.repeats import repeated
from pathal.studies.schemas import GroupResult, NewStudy, ReaderAgreement, StudyView

_STARTED = "study.started"


def start_study(session: Session, admin: Member, request: NewStudy) -> ReaderStudy:
    project = admin.project
    lock(session, project)
    round_ = trained_round(session, project, None)
    if same := repeated(session, ReaderStudy, _STARTED, round_, request):
        return same
    candidates = _candidates(session, round_)
    if not any(candidates.values()):
        raise ConflictError("The last round has no labelled slides that are easy, hard or noisy.")
    study = ReaderStudy(project_id=project.id, round=round_, readers=request.readers)
    rng = random.Random(request.seed)
    chosen = [
        (
            new_entry(project, slide_id, Reason.STUDY, rng.random(), None, study.readers),
            group,
            label,
        )
        for group, labels in candidates.items()
        for slide_id, label in rng.sample(labels, min(request.slides_per_group, len(labels)))
    ]
    session.add_all([study, *(entry for entry, _, _ in chosen)])
    session.flush()
    session.add_all(
        StudySlide(entry_id=entry.id, study_id=study.id, group=group, label=label)
        for entry, group, label in chosen
    )
    audit.record(
        session,
        admin.user,
        _STARTED,
        project,
        study.id,
        slides=len(chosen),
        request=request.model_dump(),
    )
    return study


def _candidates(session: Session, round_: Round) -> dict[StudyGroup, list[tuple[UUID, str]]]:
    """Noisy slides are all that were ever flagged, with the label that they had then."""
    ready = Slide.state == SlideState.READY
    flagged = select(Slide.id, PoolEntry.label).join(PoolEntry)
    flagged = flagged.where(PoolEntry.project_id == round_.project_id, ready)
    noisy = {slide.id: slide.label for slide in session.execute(flagged.order_by(Slide.file))}
    labelled = select(Slide.id, RoundSlide.label).join(RoundSlide).order_by(RoundSlide.row)
    labelled = labelled.where(RoundSlide.round_id == round_.id, ready)

    def unflagged(complexity: Complexity) -> list[tuple[UUID, str]]:
        found = session.execute(labelled.where(RoundSlide.complexity == complexity))
        return [(slide_id, label) for slide_id, label in found if label and slide_id not in noisy]

    return {
        StudyGroup.EASY: unflagged(Complexity.EASY),
        StudyGroup.HARD: unflagged(Complexity.HARD),
        StudyGroup.NOISY: list(noisy.items()),
    }


def study_view(session: Session, project: Project, study: ReaderStudy) -> StudyView:
    return StudyView(
        id=study.id,
        round=study.round.number,
        readers=study.readers,
        created_at=study.created_at,
        groups=[_group_result(session, project, study, group) for group in StudyGroup],
    )


def _group_result(
    session: Session, project: Project, study: ReaderStudy, group: StudyGroup
) -> GroupResult:
    members = select(StudySlide.entry_id).where(
        StudySlide.study_id == study.id, StudySlide.group == group
    )
    slides = session.execute(
        members.add_columns(StudySlide.label, QueueEntry.state).join(QueueEntry)
    ).all()
    labels = {slide.entry_id: slide.label for slide in slides}
    readings = first_blind_readings(session, project, QueueEntry.id.in_(members))
    against_label = defaultdict(list)
    for reading in readings:
        pair = Pair(reading.patient_id, labels[reading.entry_id], reading.label)
        against_label[reading.reader].append(pair)
    return GroupResult(
        group=group,
        slides=len(slides),
        finished=sum(slide.state == EntryState.DONE for slide in slides),
        with_label=[
            ReaderAgreement(**dict(agreement(pairs, project.scheme)), reader=reader)
            for reader, pairs in against_label.items()
        ],
        between_readers=reader_pairs(pair_up(readings), project.scheme),
    )
