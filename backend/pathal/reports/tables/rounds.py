from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, literal, or_, select

from pathal.core.round_settings import Complexity, Decision
from pathal.core.schemas import Id, Line
from pathal.platform.database import Session
from pathal.platform.listing import Listing, matching
from pathal.platform.models.projects import Project
from pathal.platform.search import Search, mentioning
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.questions import Question
from pathal.study.models.rounds import WHEN_FLAGGED, PoolEntry, PseudoLabel, Round, RoundSlide
from pathal.study.models.slides import Patient, Slide
from pathal.study.rounds.schemas import PoolRow, PseudoLabelRow, RoundMap, RoundSlideRow


def _with_slides(
    model: type[RoundSlide | PseudoLabel | PoolEntry], search: str | None
) -> Select[*tuple[Any, ...]]:
    return (
        select(*model.__table__.c, Slide.file, Patient.identifier.label("patient"))
        .add_columns(Round.number.label("round"), Question.key.label("question"))
        .outerjoin_from(model, Slide)
        .outerjoin(Patient)
        .outerjoin(Round, Round.id == model.round_id)
        .outerjoin(Question, Question.id == Round.question_id)
        .where(*mentioning(search, Slide.file, Patient.identifier))
    )


@dataclass(frozen=True)
class RoundSlideFilter:
    search: Search = None
    decision: Decision | None = None
    complexity: Complexity | None = None


def round_slides_table(round_: Round, wanted: RoundSlideFilter) -> Listing[RoundSlideRow]:
    filters = matching(
        (RoundSlide.decision, wanted.decision), (RoundSlide.complexity, wanted.complexity)
    )
    query = _with_slides(RoundSlide, wanted.search).where(
        RoundSlide.round_id == round_.id, *filters
    )
    return Listing(f"round-{round_.number}", RoundSlideRow, query.order_by(RoundSlide.row))


def round_map(session: Session, round_: Round) -> RoundMap:
    columns = {
        "slide_id": RoundSlide.slide_id,
        "x": RoundSlide.map_x,
        "y": RoundSlide.map_y,
        "label": RoundSlide.label,
        "prediction": RoundSlide.prediction,
        "complexity": RoundSlide.complexity,
        "decision": RoundSlide.decision,
    }
    mapped = select(*columns.values()).where(
        RoundSlide.round_id == round_.id, RoundSlide.map_x.is_not(None)
    )
    points = session.connection().execute(mapped).all()
    lists = zip(*points, strict=True) if points else [()] * len(columns)
    return RoundMap(**dict(zip(columns, lists, strict=True)))


@dataclass(frozen=True)
class LogFilter:
    """With `history`, what has ended is listed too."""

    search: Search = None
    round: Id | None = None
    label: Line | None = None
    history: bool = False


WHOLE_LOG = LogFilter(history=True)


def pseudo_labels_table(project: Project, wanted: LogFilter = WHOLE_LOG) -> Listing[PseudoLabelRow]:
    query = (
        _with_slides(PseudoLabel, wanted.search)
        .add_columns(PseudoLabel.label.label("pseudo_label"), ProjectGoal.number.label("goal"))
        .outerjoin_from(PseudoLabel, ProjectGoal, ProjectGoal.id == PseudoLabel.goal_id)
        .where(PseudoLabel.project_id == project.id)
        .where(*matching((Round.number, wanted.round), (PseudoLabel.label, wanted.label)))
        .where(or_(PseudoLabel.ended_at.is_(None), literal(wanted.history)))
        .order_by(PseudoLabel.round_id.desc(), PseudoLabel.id)
    )
    return Listing("pseudo-labels", PseudoLabelRow, query)


def pool_table(project: Project, wanted: LogFilter = WHOLE_LOG) -> Listing[PoolRow]:
    query = (
        _with_slides(PoolEntry, wanted.search)
        .add_columns(PoolEntry.label.label("flagged_label"))
        .add_columns(RoundSlide.doubt, RoundSlide.rival, RoundSlide.complexity, RoundSlide.loss)
        .outerjoin_from(PoolEntry, RoundSlide, WHEN_FLAGGED)
        .where(PoolEntry.project_id == project.id)
        .where(*matching((Round.number, wanted.round), (PoolEntry.label, wanted.label)))
        .where(or_(PoolEntry.exited_at.is_(None), literal(wanted.history)))
        .order_by(PoolEntry.round_id.desc(), PoolEntry.id)
    )
    return Listing("noisy-pool", PoolRow, query)
