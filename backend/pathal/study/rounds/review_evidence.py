"""What people are shown once they have answered."""

from functools import partial

from sqlalchemy import ColumnElement, exists, select

from pathal.core.errors import ForbiddenError
from pathal.platform.database import Session
from pathal.platform.listing import Listing
from pathal.platform.projects import Member
from pathal.study.labelling import current_label
from pathal.study.labelling.exposure import expose
from pathal.study.labelling.listings import ReadingFilter, readings_table
from pathal.study.labelling.review_schemas import (
    AttendedPatch,
    Evidence,
    ModelOpinion,
    NamedReading,
    SimilarSlide,
    TrainingRecord,
)
from pathal.study.labelling.verdicts import require_blind_grade
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    Purpose,
    QueueEntry,
    Reason,
)
from pathal.study.models.rounds import PoolEntry, Round, RoundSlide
from pathal.study.models.slides import Patient, Slide, SlideState, Split
from pathal.study.rounds.evidence_file import DamagedEvidenceError, EvidenceFile
from pathal.study.rounds.timeline import timeline

_SIMILAR_SHOWN = 6
_SIMILAR_CONSIDERED = 500


def gather_evidence(session: Session, reviewer: Member, assignment: Assignment) -> Evidence:
    require_blind_grade(session, assignment)
    slide = assignment.slide
    standing = current_label.standing_readings(session, slide)
    under_review = current_label.derive(standing, None)
    readings = readings_table(reviewer.project, ReadingFilter(slide_id=slide.id))
    # The model must not sway the labels that it is scored against.
    trainable = slide.patient.split == Split.TRAIN
    evidence = Evidence(
        reason=assignment.entry.reason,
        doubt=_doubt(session, assignment.entry, under_review.label),
        label_state=under_review.state,
        label=under_review.label,
        gleason=under_review.gleason,
        judged=[reading.id for reading in standing],
        readings=list(Listing(readings.name, NamedReading, readings.query).rows(session)),
        model=model_opinion(session, slide) if trainable else None,
        training=training_record(session, slide),
        similar=_similar_slides(session, slide) if trainable else [],
        timeline=timeline(session, slide),
    )
    expose(session, reviewer, slide.id, *(other.slide_id for other in evidence.similar))
    assignment.shown_reading_ids = evidence.judged
    return evidence


def opinion_after_answer(
    session: Session, reader: Member, assignment: Assignment
) -> ModelOpinion | None:
    if not reader.project.options.show_model_after_answer:
        raise ForbiddenError("This project does not show the model's grades to readers.")
    if assignment.state != AssignmentState.ANSWERED:
        raise ForbiddenError("Answer first.")
    slide = assignment.slide
    if slide.patient.split != Split.TRAIN or assignment.entry.purpose == Purpose.STUDY:
        return None
    if opinion := model_opinion(session, slide):
        expose(session, reader, slide.id)
    return opinion


def model_opinion(session: Session, slide: Slide) -> ModelOpinion | None:
    found = _last_round_with(session, slide, RoundSlide.prediction.is_not(None))
    if found is None:
        return None
    round_, result = found
    opinion = partial(ModelOpinion, round=round_.number, prediction=result.prediction)
    try:
        file = EvidenceFile(session.settings, round_)
    except DamagedEvidenceError as error:
        return opinion(probabilities={}, attention=[], problem=str(error))
    classes = slide.project.scheme.classes
    right, down = result.patch_offset or (0, 0)
    return opinion(
        probabilities=dict(zip(classes, file.probabilities(result.row), strict=True)),
        attention=[
            AttendedPatch(x_level0=x + right, y_level0=y + down, size_level0=size, weight=weight)
            for (x, y, size), weight in file.attended_patches(result.row)
        ],
    )


def training_record(session: Session, slide: Slide) -> TrainingRecord | None:
    trained_on_its_label = RoundSlide.loss.is_not(None) & (RoundSlide.target == RoundSlide.label)
    found = _last_round_with(session, slide, trained_on_its_label)
    if found is None:
        return None
    round_, result = found
    try:
        own, typical = EvidenceFile(session.settings, round_).loss_traces(result.row)
    except DamagedEvidenceError:
        return None
    return TrainingRecord(
        round=round_.number,
        complexity=result.complexity,
        loss_trace=own,
        typical_loss_trace=typical,
    )


def _doubt(session: Session, entry: QueueEntry, label: str | None) -> float | None:
    if entry.reason != Reason.FLAGGED:
        return None
    result = session.get(RoundSlide, (entry.round_id, entry.slide_id))
    return result.doubt if result and result.label == label else None


def _last_round_with(
    session: Session, slide: Slide, condition: ColumnElement[bool]
) -> tuple[Round, RoundSlide] | None:
    results = select(Round, RoundSlide).join(RoundSlide).where(RoundSlide.slide_id == slide.id)
    found = session.execute(results.where(condition).order_by(Round.id.desc()).limit(1)).first()
    return (found[0], found[1]) if found else None


def _similar_slides(session: Session, slide: Slide) -> list[SimilarSlide]:
    """Other patients' slides whose labels nobody doubts or is waiting to read."""
    found = _last_round_with(session, slide, RoundSlide.prediction.is_not(None))
    if found is None:
        return []
    round_, result = found
    try:
        similarities = EvidenceFile(session.settings, round_).similarities(result.row)
    except DamagedEvidenceError:
        return []
    nearest = (-similarities).argsort()[:_SIMILAR_CONSIDERED].tolist()
    queued = exists().where(QueueEntry.slide_id == Slide.id, QueueEntry.state == EntryState.OPEN)
    pooled = exists().where(PoolEntry.slide_id == Slide.id, PoolEntry.exited_at.is_(None))
    candidates = session.execute(
        select(Slide.id, Slide.label, RoundSlide.row)
        .join_from(RoundSlide, Slide)
        .join(Patient)
        .where(RoundSlide.round_id == round_.id, RoundSlide.row.in_(nearest))
        .where(Slide.label.is_not(None), Slide.state == SlideState.READY, ~queued, ~pooled)
        .where(Patient.split == Split.TRAIN, Patient.id != slide.patient_id)
    )
    similar = [
        SimilarSlide(slide_id=slide_id, label=label, similarity=float(similarities[row]))
        for slide_id, label, row in candidates
    ]
    return sorted(similar, key=lambda other: -other.similarity)[:_SIMILAR_SHOWN]
