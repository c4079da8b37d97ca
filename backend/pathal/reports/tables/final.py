"""A slide's final label: a person's, else that of the goal or the round that is asked for."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query
from sqlalchemy import ColumnElement, String, case, func, null, select, type_coerce

from pathal.core.errors import ConflictError, PathalError
from pathal.core.schemas import MAX_ID
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.tables.answer_columns import grade_now
from pathal.study.goals.attempts import present_sample
from pathal.study.goals.service import get_goal, present_goal
from pathal.study.models.labels import LABEL_STATE, LabelState, SlideLabel
from pathal.study.models.rounds import PseudoLabel, Round, RoundSlide
from pathal.study.models.slides import Slide, SlideState
from pathal.study.questions.asked import first_question
from pathal.study.rounds.service import last_trained_round, trained_round


@dataclass(frozen=True)
class Finisher:
    """With neither: the present goal or, if there is none, the last round."""

    round: Annotated[int | None, Query(ge=1, le=MAX_ID, description="Use its model.")] = None
    goal: Annotated[int | None, Query(ge=1, le=MAX_ID, description="Use its labels.")] = None

    def __post_init__(self) -> None:
        if self.round and self.goal:
            raise PathalError("Ask for a round or for a goal, not both.")

    def model(self, session: Session, project: Project) -> Round | None:
        """The round whose grades stand beside the people's labels."""
        first = first_question(project)
        if not self.round:
            return last_trained_round(session, project, first)
        round_ = trained_round(session, project, self.round)
        if round_.question is not first:
            raise ConflictError(f"Round {round_.number} learnt another question than the first.")
        return round_

    def columns(
        self, session: Session, project: Project, model: Round | None
    ) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
        """For a query that joins the first question's labels, and `model`'s rows."""
        guess = grade_now(model, RoundSlide.prediction)
        goal = (
            get_goal(session, project, self.goal) if self.goal else present_goal(session, project)
        )
        if goal and not self.round:
            # A goal writes its labels in parts, and is met once they are all there.
            sample = present_sample(session, goal) if goal.met_at else None
            accepted = select(grade_now(sample.round if sample else None, PseudoLabel.label)).where(
                PseudoLabel.slide_id == Slide.id,
                PseudoLabel.goal_id == goal.id,
                PseudoLabel.ended_at == goal.ended_at,
            )
            guess = accepted.correlate(Slide).scalar_subquery() if sample else null()
        counts = Slide.state == SlideState.READY
        guess = case((counts & (LABEL_STATE == LabelState.UNLABELLED), guess))
        by_people = counts & SlideLabel.label.is_not(None)
        source = case(
            (by_people, type_coerce(SlideLabel.source, String)), (guess.is_not(None), "model")
        )
        label = func.coalesce(case((counts, SlideLabel.label)), guess)
        return label.label("final_label"), source.label("final_source")
