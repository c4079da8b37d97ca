"""The slides that a round was scored on, with its answers and the groups that they are in."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from pathal.core.evaluation import Answers
from pathal.core.evaluation.groups import SCANNER, SITE, Columns
from pathal.core.round_settings import Standing
from pathal.platform.database import Session
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import KeptCell, Slide
from pathal.study.rounds.evidence_file import DamagedEvidenceError, EvidenceFile

HELD_OUT = Standing.HELD_OUT.name.lower()


class Scored(NamedTuple):
    answers: Answers
    columns: Columns


def scored_test_slides(session: Session, round_: Round) -> Scored | None:
    """With the labels that the round knew, and the patients and columns of today."""
    rows = session.execute(
        select(Slide.id, Slide.patient_id, RoundSlide.row, RoundSlide.label, RoundSlide.prediction)
        .join_from(RoundSlide, Slide)
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing == HELD_OUT)
        .where(RoundSlide.label.is_not(None), RoundSlide.prediction.is_not(None))
        .order_by(RoundSlide.row)
    ).all()
    if not rows:
        return None
    ids, patients, places, *labels = zip(*rows, strict=True)
    truth, predicted = (list(map(round_.scheme.classes.index, own)) for own in labels)
    probabilities = None
    with suppress(DamagedEvidenceError):
        probabilities = EvidenceFile(session.settings, round_).all_probabilities()[list(places)]
    answers = Answers.of(round_.scheme, truth, predicted, probabilities, patients)
    return Scored(answers, columns_of(session, round_.project_id, ids))


def columns_of(session: Session, project_id: int, slide_ids: Sequence[UUID]) -> Columns:
    """Site, scanner and each column that was kept from a manifest."""
    places = select(Slide.id, Slide.site, Slide.scanner).filter_by(project_id=project_id)
    values: dict[str, dict[UUID, str | None]] = defaultdict(dict, {SITE: {}, SCANNER: {}})
    for slide_id, site, scanner in session.execute(places):
        values[SITE][slide_id], values[SCANNER][slide_id] = site, scanner
    cells = select(KeptCell.heading, KeptCell.slide_id, KeptCell.value)
    for heading, slide_id, value in sorted(session.execute(cells.filter_by(project_id=project_id))):
        values[f"{heading} (kept)" if heading in (SITE, SCANNER) else heading][slide_id] = value
    return {heading: list(map(own.get, slide_ids)) for heading, own in values.items()}
