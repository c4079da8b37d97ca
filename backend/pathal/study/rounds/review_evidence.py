"""What people are shown once they have answered."""

from collections import defaultdict
from functools import partial

from sqlalchemy import ColumnElement, exists, select

from pathal.core.areas.class_map import LEVELS, Levels
from pathal.core.errors import ForbiddenError
from pathal.platform.database import Session
from pathal.platform.listing import Listing
from pathal.platform.projects import Member
from pathal.study.labelling.listings import readings_table
from pathal.study.labelling.marks import marks_on
from pathal.study.labelling.review_schemas import (
    AttendedPatch,
    Evidence,
    MappedClass,
    ModelOpinion,
    NamedReading,
    SimilarSlide,
    TrainingRecord,
)
from pathal.study.labelling.seats import expose
from pathal.study.labelling.verdicts import UnderReview, require_blind_grade
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    Purpose,
    QueueEntry,
    Reason,
)
from pathal.study.models.labels import SlideLabel
from pathal.study.models.questions import Question
from pathal.study.models.rounds import PoolEntry, Round, RoundSlide
from pathal.study.models.slides import Patient, Slide, SlideState, Split
from pathal.study.questions.asked import (
    first_question,
)
from pathal.study.rounds.evidence_file import DamagedEvidenceError, EvidenceFile
from pathal.study.rounds.maps import MapClasses
from pathal.study.rounds.timeline import timeline

_SIMILAR_SHOWN = 6
_SIMILAR_CONSIDERED = 500


def gather_evidence(session: Session, reviewer: Member, assignment: Assignment) -> Evidence:
    require_blind_grade(session, assignment)
    slide = assignment.slide
    under_review = UnderReview(session, assignment.entry)
    question, current = under_review.question, under_review.label
    readings = readings_table(reviewer.project).query.where(Slide.id.in_(under_review.slides))
    # The model must not sway the labels that it is scored against.
    trainable = slide.patient.split == Split.TRAIN
    doubt, rival = _grounds(session, assignment.entry, current.label)
    evidence = Evidence(
        question=question.key,
        reason=assignment.entry.reason,
        doubt=doubt,
        rival=rival,
        label_state=current.state,
        label=current.label,
        gleason=current.gleason,
        judged=under_review.reading_ids,
        readings=list(Listing("readings", NamedReading, readings).rows(session)),
        marks=marks_on(session, slide),
        model=model_opinion(session, slide, question) if trainable else None,
        training=training_record(session, slide, question),
        similar=_similar_slides(session, slide, question) if trainable else [],
        timeline=timeline(session, slide),
    )
    shown = {*(each.slide_id for each in evidence.similar), *under_review.slides}
    expose(session, reviewer, *shown)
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
    question = assignment.entry.question or first_question(reader.project)
    if opinion := model_opinion(session, slide, question):
        expose(session, reader, slide.id)
    return opinion


def model_opinion(session: Session, slide: Slide, question: Question) -> ModelOpinion | None:
    found = _last_round_with(session, slide, question, RoundSlide.prediction.is_not(None))
    if found is None:
        return None
    round_, result = found
    names, mapped = round_.names_now, MapClasses(round_)
    prediction = names[result.prediction or ""]
    opinion = partial(
        ModelOpinion,
        question=question.key,
        round=round_.number,
        prediction=prediction,
        areas=mapped.areas(result.areas),
    )
    try:
        file = EvidenceFile(session.settings, round_)
    except DamagedEvidenceError as error:
        return opinion(probabilities={}, attention=[], problem=str(error))
    probabilities = defaultdict[str, float](float)
    for name, share in zip(names.values(), file.probabilities(result.row), strict=True):
        probabilities[name] += share
    right, down = result.patch_offset or (0, 0)
    return opinion(
        probabilities=probabilities,
        map=_map(mapped, file.map(result.row)),
        attention=[
            AttendedPatch(x_level0=x + right, y_level0=y + down, size_level0=size, weight=weight)
            for (x, y, size), weight in file.attended_patches(result.row)
        ],
    )


def _map(classes: MapClasses, stored: Levels | None) -> list[MappedClass] | None:
    if stored is None:
        return None
    probabilities = (classes.levels(stored).T / LEVELS).round(3).tolist()
    every = zip(classes.names, probabilities, strict=True)
    return [MappedClass(name=name, probabilities=own) for name, own in every][1:] or None


def training_record(session: Session, slide: Slide, question: Question) -> TrainingRecord | None:
    trained_on_its_label = RoundSlide.loss.is_not(None) & (RoundSlide.target == RoundSlide.label)
    found = _last_round_with(session, slide, question, trained_on_its_label)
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


def _grounds(
    session: Session, entry: QueueEntry, label: str | None
) -> tuple[float | None, str | None]:
    """The doubt and the rival class, if it is this label that was flagged."""
    is_flag = entry.reason == Reason.FLAGGED
    result = session.get(RoundSlide, (entry.round_id, entry.slide_id)) if is_flag else None
    if not (result and result.label):
        return None, None
    names = session.get_one(Round, result.round_id).names_now
    rival = names[result.rival] if result.rival else None
    # If the two classes have been merged since, there is nothing left to doubt.
    if names[result.label] != label or rival == label:
        return None, None
    return result.doubt, rival


def _last_round_with(
    session: Session, slide: Slide, question: Question, condition: ColumnElement[bool]
) -> tuple[Round, RoundSlide] | None:
    results = select(Round, RoundSlide).join(RoundSlide).where(RoundSlide.slide_id == slide.id)
    found = session.execute(
        results.where(condition, Round.question == question).order_by(Round.id.desc()).limit(1)
    ).first()
    return (found[0], found[1]) if found else None


def _similar_slides(session: Session, slide: Slide, question: Question) -> list[SimilarSlide]:
    """Other patients' slides whose labels nobody doubts or is waiting to read."""
    found = _last_round_with(session, slide, question, RoundSlide.prediction.is_not(None))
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
        select(Slide.id, SlideLabel.label, RoundSlide.row)
        .join_from(RoundSlide, Slide)
        .join(Patient)
        .join(SlideLabel, SlideLabel.of(question))
        .where(RoundSlide.round_id == round_.id, RoundSlide.row.in_(nearest))
        .where(SlideLabel.label.is_not(None), Slide.state == SlideState.READY, ~queued, ~pooled)
        .where(Patient.split == Split.TRAIN, Patient.id != slide.patient_id)
    )
    similar = [
        SimilarSlide(slide_id=slide_id, label=label, similarity=float(similarities[row]))
        for slide_id, label, row in candidates
    ]
    return sorted(similar, key=lambda other: -other.similarity)[:_SIMILAR_SHOWN]
