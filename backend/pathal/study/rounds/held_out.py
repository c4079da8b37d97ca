"""The slides that a round's model was scored or trained on, and the groups that they are in."""

import pickle
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from threading import Lock
from typing import NamedTuple
from uuid import UUID

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike
from sqlalchemy import select

from pathal.core.evaluation import Answers, Evaluation, evaluate
from pathal.core.evaluation.groups import SCANNER, SITE, Columns
from pathal.core.evaluation.probing import at_most_slides, probe
from pathal.core.evaluation.schemas import Probing
from pathal.core.intervals import numbered_in_order
from pathal.core.round_settings import Standing
from pathal.platform.database import Session, in_parts
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.samples import SealedScore, SealedSlide
from pathal.study.models.slides import KeptCell, Slide
from pathal.study.rounds.evidence_file import DamagedEvidenceError, EvidenceFile

HELD_OUT = Standing.HELD_OUT.name.lower()
MAX_PROBED = 4000

# The dashboard asks again and again. The key is a digest of all that the answer depends on.
_probe = cached(LRUCache(8), key=lambda *given: sha256(pickle.dumps(given)).digest(), lock=Lock())(
    probe
)


class Scored(NamedTuple):
    """With the labels that the model was scored against, and the patients of today."""

    slide_ids: Sequence[UUID]
    answers: Answers


def scored_test_slides(session: Session, round_: Round) -> Scored | None:
    rows = session.execute(
        select(Slide.id, Slide.patient_id, RoundSlide.label, RoundSlide.prediction, RoundSlide.row)
        .join_from(RoundSlide, Slide)
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing == HELD_OUT)
        .where(RoundSlide.label.is_not(None), RoundSlide.prediction.is_not(None))
        .order_by(RoundSlide.row)
    ).all()
    if not rows:
        return None
    probabilities = None
    with suppress(DamagedEvidenceError):
        every = EvidenceFile(session.settings, round_).all_probabilities()
        probabilities = every[[each.row for each in rows]]
    return _scored(round_, [each[:4] for each in rows], probabilities)


def scored_sealed_slides(session: Session, round_: Round) -> Scored | None:
    """None unless this round's model was scored. Release 0.1 kept only the score."""
    score = session.get(SealedScore, round_.project_id)
    if not (score and score.round_id == round_.id):
        return None
    rows = session.execute(
        select(Slide.id, Slide.patient_id, SealedSlide.label, SealedSlide.prediction)
        .add_columns(SealedSlide.probabilities)
        .join_from(SealedSlide, Slide)
        .where(Slide.project_id == round_.project_id)
        .order_by(Slide.file, Slide.id)
    ).all()
    probabilities = [each.probabilities for each in rows]
    return _scored(round_, [each[:4] for each in rows], probabilities) if rows else None


def evaluation_of(session: Session, scored: Scored | None) -> Evaluation | None:
    if scored is None:
        return None
    return evaluate(scored.answers, columns_of(session, scored.slide_ids))


def probe_training_slides(session: Session, round_: Round) -> Probing | None:
    """Those that people had labelled, or a sample of very many.

    None also where the round's file has no mean features.
    """
    rows = session.execute(
        select(Slide.id, Slide.patient_id, RoundSlide.label, RoundSlide.row)
        .join_from(RoundSlide, Slide)
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing != HELD_OUT)
        .where(RoundSlide.label.is_not(None))
        .order_by(RoundSlide.row)
    ).all()
    patients = numbered_in_order(each.patient_id for each in rows)
    kept = at_most_slides(patients, MAX_PROBED).tolist()
    sample = [rows[at] for at in kept]
    columns = columns_of(session, [each.id for each in sample])
    if not any(map(any, columns.values())):
        return None
    try:
        outlines = EvidenceFile(session.settings, round_).outlines()
    except DamagedEvidenceError:
        return None
    if outlines is None:
        return None
    truth = np.array([round_.scheme.classes.index(each.label) for each in sample])
    points = outlines[[each.row for each in sample]].astype(float)
    return _probe(round_.scheme, points, truth, patients[kept], columns)


def columns_of(session: Session, slide_ids: Sequence[UUID]) -> Columns:
    """Site, scanner and each column that was kept from a manifest, as they are today."""
    places = select(Slide.id, Slide.site, Slide.scanner)
    cells = select(KeptCell.heading, KeptCell.slide_id, KeptCell.value)
    values: dict[str, dict[UUID, str | None]] = {SITE: {}, SCANNER: {}}
    kept: dict[str, dict[UUID, str | None]] = defaultdict(dict)
    for part in in_parts(slide_ids):
        for slide_id, site, scanner in session.execute(places.where(Slide.id.in_(part))):
            values[SITE][slide_id], values[SCANNER][slide_id] = site, scanner
        for heading, slide_id, value in session.execute(cells.where(KeptCell.slide_id.in_(part))):
            kept[f"{heading} (kept)" if heading in values else heading][slide_id] = value
    values |= sorted(kept.items())
    return {heading: list(map(own.get, slide_ids)) for heading, own in values.items()}


def _scored(
    round_: Round,
    rows: Sequence[tuple[UUID, int, str | None, str | None]],
    probabilities: ArrayLike | None,
) -> Scored:
    ids, patients, *labels = zip(*rows, strict=True)
    truth, predicted = (list(map(round_.scheme.classes.index, own)) for own in labels)
    patient = numbered_in_order(patients)
    return Scored(ids, Answers.of(round_.scheme, truth, predicted, probabilities, patient))
