"""A manifest's other columns: what they hold, and a model's test score by each of their values."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from pydantic import Field
from sqlalchemy import func, select

from pathal.core import metrics
from pathal.core.errors import NotFoundError, PathalError
from pathal.core.round_settings import Standing
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.manifests.tables import parse_number
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import KeptCell, Slide

MAX_VALUES = 50
MAX_NUMBERS = 10  # A column with more different ones is scored by quarters.


class KeptColumn(Output):
    heading: str
    slides: int
    values: list[str] | None = Field(description=f"Null if there are over {MAX_VALUES}.")


class ScoresByValue(Output):
    scores: dict[str, metrics.Score]
    unscored: int = Field(description="Test slides with no value, or with one that gives no score.")


def kept_columns(session: Session, project: Project) -> list[KeptColumn]:
    own = KeptCell.project_id == project.id
    counts = select(KeptCell.heading, func.count(), func.count(KeptCell.value.distinct()))
    found = sorted(session.execute(counts.where(own).group_by(KeptCell.heading)))
    few = [heading for heading, _, different in found if different <= MAX_VALUES]
    cells = select(KeptCell.heading, KeptCell.value).where(own, KeptCell.heading.in_(few))
    values = defaultdict(list)
    for heading, value in sorted(session.execute(cells.distinct())):
        values[heading].append(value)
    return [KeptColumn(heading=name, slides=n, values=values.get(name)) for name, n, _ in found]


def scores_by(session: Session, round_: Round, heading: str) -> ScoresByValue:
    """With the labels that the round was scored against, and the column as it is today."""
    known = select(KeptCell.heading).filter_by(project_id=round_.project_id, heading=heading)
    if session.scalar(known.limit(1)) is None:
        raise NotFoundError(f"The project keeps no column '{heading}'.")
    rows = session.execute(
        select(RoundSlide.label, RoundSlide.prediction, Slide.patient_id, KeptCell.value)
        .join_from(RoundSlide, Slide)
        .outerjoin(KeptCell, (KeptCell.slide_id == Slide.id) & (KeptCell.heading == heading))
        .where(RoundSlide.round_id == round_.id, RoundSlide.label.is_not(None))
        .where(RoundSlide.standing == Standing.HELD_OUT.name.lower())
        .where(RoundSlide.prediction.is_not(None))
        .order_by(RoundSlide.row)
    ).all()
    place, scores = round_.scheme.classes.index, {}
    for name, values in _groups(sorted({row.value for row in rows} - {None})).items():
        part = [row for row in rows if row.value in values]
        truth, guesses = ([place(row[at]) for row in part] for at in (0, 1))
        if score := metrics.score(truth, guesses, [row.patient_id for row in part], round_.scheme):
            scores[name] = score
    return ScoresByValue(scores=scores, unscored=len(rows) - sum(s.slides for s in scores.values()))


def _groups(values: Sequence[str]) -> dict[str, set[str]]:
    with suppress(PathalError):
        values = sorted(values, key=parse_number)
        if len(values) > MAX_NUMBERS:
            quarters = np.array_split(np.array(values, object), 4)
            return {f"{part[0]} to {part[-1]}": set(part) for part in quarters}
    if len(values) > MAX_VALUES:
        raise PathalError(
            f"The test slides have over {MAX_VALUES} different values in this column."
        )
    return {value: {value} for value in values}
