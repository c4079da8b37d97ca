"""The model's labels that a goal has accepted are pseudo-labels, and never pass for a person's."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import insert, select, update

from pathal.platform.columns import now
from pathal.platform.database import Session, in_parts
from pathal.study.models.draws import Sample, SampleItem
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.rounds import PseudoLabel, Round, RoundSlide


def accept(session: Session, goal: ProjectGoal, sample: Sample, slide_ids: set[UUID]) -> None:
    """Make these the slides that have one of the goal's labels."""
    in_force = PseudoLabel.goal_id == goal.id, PseudoLabel.ended_at.is_(None)
    labelled = set(session.scalars(select(PseudoLabel.slide_id).where(*in_force)))
    fresh, round_ = slide_ids - labelled, sample.round
    # A round's own guess about a slide gives way too.
    its_rounds = select(Round.id).filter_by(question_id=goal.question_id)
    ending = update(PseudoLabel).values(ended_at=now())
    ending = ending.where(PseudoLabel.ended_at.is_(None), PseudoLabel.round_id.in_(its_rounds))
    for part in in_parts(list(slide_ids ^ labelled)):
        session.execute(ending.where(PseudoLabel.slide_id.in_(part)))
    if not fresh:
        return
    names = dict(zip(round_.class_ids, round_.scheme.classes, strict=True))
    items = (
        select(SampleItem.slide_id, SampleItem.class_id, RoundSlide.confidence)
        .join(RoundSlide, RoundSlide.slide_id == SampleItem.slide_id)
        .where(SampleItem.sample_id == sample.id, RoundSlide.round_id == round_.id)
    )
    origin = {"project_id": goal.project_id, "goal_id": goal.id, "round_id": round_.id}
    labels = [
        origin | {"slide_id": slide_id, "label": names[class_id], "confidence": confidence}
        for slide_id, class_id, confidence in session.execute(items)
        if slide_id in fresh
    ]
    session.connection().execute(insert(PseudoLabel).values(from_pool=False), labels)
    session.analyse(PseudoLabel)


def accept_none(session: Session, goal: ProjectGoal, at: datetime) -> None:
    in_force = PseudoLabel.goal_id == goal.id, PseudoLabel.ended_at.is_(None)
    session.execute(update(PseudoLabel).where(*in_force).values(ended_at=at))
