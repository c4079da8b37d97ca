"""Filling the grading queue, which a round may do before it has its other results."""

import random
from collections.abc import Iterable, Mapping
from uuid import UUID

from sqlalchemy import select

from pathal.core.round_settings import Decision
from pathal.platform.database import Session, in_parts
from pathal.study.cohort.counting import HELD_OUT, of_patients
from pathal.study.labelling import queue
from pathal.study.models.labelling import EntryState, Purpose, QueueEntry, Reason
from pathal.study.models.labels import LABEL_STATE, LABEL_VERSION, LabelState, SlideLabel
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide, SlideState
from pathal.study.rounds.snapshot import Snapshot, with_whole_cases


def fill_queue(
    session: Session, round_: Round, snapshot: Snapshot, decisions: Mapping[int, Decision]
) -> dict[UUID, Reason]:
    """Under the project's lock. Returns all that the round has queued, now or before.

    It is safe to repeat, and after a lost attempt: what is there already counts towards the batch.
    """
    project, question = round_.project, round_.question
    its_own = select(QueueEntry.slide_id, QueueEntry.reason).filter_by(
        project_id=project.id, round_id=round_.id, purpose=Purpose.GRADING
    )
    found = session.execute(its_own.where(QueueEntry.state != EntryState.WITHDRAWN))
    earlier = {entry.slide_id: entry.reason for entry in found}
    if project.options.queue_cases_together:
        decisions = with_whole_cases(snapshot, dict(decisions))
    picked = [row for row, decision in decisions.items() if decision == Decision.INFORMATIVE]
    room = max(0, len(picked) - sum(reason == Reason.INFORMATIVE for reason in earlier.values()))
    rows = unchanged(session, round_, snapshot, picked)[:room] if room else []
    fresh = {snapshot.slides[row].id: Reason.INFORMATIVE for row in rows}
    if round_.settings.informative:
        fresh |= dict.fromkeys(_unread_held_out_slides(session, round_), Reason.HELD_OUT)
    fresh = {slide_id: reason for slide_id, reason in fresh.items() if slide_id not in earlier}
    rng = random.Random(f"queue {round_.settings.seed} {round_.number}")
    session.add_all(
        queue.grading_entry(project, slide_id, reason, round_.id, rng, question)
        for slide_id, reason in fresh.items()
    )
    return earlier | fresh


def unchanged(
    session: Session, round_: Round, snapshot: Snapshot, rows: Iterable[int]
) -> list[int]:
    """Grading went on while the round ran. These are the rows that it has not touched."""
    slides = {row: snapshot.slides[row] for row in rows}
    labels = select(Slide.id, LABEL_VERSION).outerjoin(SlideLabel, SlideLabel.of(round_.question))
    ready = labels.where(Slide.state == SlideState.READY)
    versions = {
        slide.id: slide.label_version
        for part in in_parts([slide.id for slide in slides.values()])
        for slide in session.execute(ready.where(Slide.id.in_(part)))
    }
    queued = queue.queued_slides(session, round_.project, Purpose.GRADING)
    return [
        row
        for row, slide in slides.items()
        if versions.get(slide.id) == slide.label_version and slide.id not in queued
    ]


def _unread_held_out_slides(session: Session, round_: Round) -> list[UUID]:
    unread = (
        select(Slide.path, Slide.id)
        .outerjoin(SlideLabel, SlideLabel.of(round_.question))
        .where(Slide.project == round_.project, of_patients(round_.project, HELD_OUT))
        .where(Slide.state == SlideState.READY, LABEL_STATE == LabelState.UNLABELLED)
    )
    queued = queue.queued_slides(session, round_.project, Purpose.GRADING)
    return [slide_id for _, slide_id in sorted(session.execute(unread)) if slide_id not in queued]
