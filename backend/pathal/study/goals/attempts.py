"""An attempt at a goal is a frozen model with its sample. This draws it, and scores it."""

import secrets
from collections.abc import Collection
from typing import Any
from uuid import UUID

import numpy as np
from sqlalchemy import func, select

from pathal.core.finishing import UNREAD, Attempt, Outcome, freeze
from pathal.core.finishing.goal import Integers, negative_class
from pathal.platform.database import Session
from pathal.study.goals.cohort import Cohort, Model, load_results
from pathal.study.models.draws import Places, Sample, SampleItem, SampleKind
from pathal.study.models.goals import ProjectGoal
from pathal.study.samples.first_answers import answers_to

Row = dict[str, Any]  # Of `SampleItem`.

_OUTCOMES = {None: Outcome.AWAITED, True: Outcome.AGREED, False: Outcome.AGAINST}


def present_sample(session: Session, goal: ProjectGoal) -> Sample | None:
    return session.scalar(select(Sample).filter_by(goal_id=goal.id, dropped_at=None))


def next_number(session: Session, goal: ProjectGoal) -> int:
    """Every sample is paid for, also one that was drawn for an earlier goal."""
    drawn = select(func.count()).where(
        Sample.project_id == goal.project_id, Sample.kind == SampleKind.GOAL, Sample.size > 0
    )
    return session.scalars(drawn).one() + 1


def is_untried(session: Session, goal: ProjectGoal, model: Model) -> bool:
    """Whether it was trained for this goal, and has not been frozen before."""
    if model.round is None or model.round.goal_id != goal.id:
        return False
    return not session.scalar(select(Sample.id).filter_by(goal_id=goal.id, round_id=model.round.id))


def draw_sample(
    session: Session, goal: ProjectGoal, cohort: Cohort, model: Model
) -> tuple[Attempt, Sample, list[Row]]:
    """With the rows that are to record it. Nothing is stored yet."""
    assert model.round
    assert model.results
    attempt = freeze(goal.terms, model.known, next_number(session, goal), secrets.randbits(48))
    design, class_ids = attempt.design, np.array(model.round.class_ids)[attempt.label].tolist()
    sample = Sample(
        kind=SampleKind.GOAL,
        goal_id=goal.id,
        round_id=model.round.id,
        design=design,
        population=design.population,
        size=design.sample,
        seed=design.seed,
        negative_class_id=_negative_class_id(goal),
        places=Places(
            row=model.results.stored_row[attempt.row].tolist(),
            class_id=class_ids,
            chance=attempt.chance.round(7).tolist(),
        ),
    )
    items = [
        {"place": place, "slide_id": cohort.ids[attempt.row[place]], "class_id": class_ids[place]}
        for place in np.flatnonzero(attempt.drawn).tolist()
    ]
    return attempt, sample, items


def fits_todays_classes(goal: ProjectGoal, sample: Sample) -> bool:
    """A new name or a merge makes no new error. A new class, order or negative class can."""
    question = goal.question
    today = [question.classes_now[class_id].id for class_id in sample.round.class_ids]
    places = [question.class_ids.index(class_id) for class_id in today]
    if set(today) != set(question.class_ids):
        return False
    if goal.terms.error == "missed":
        then = zip(sample.round.class_ids, today, strict=True)
        negatives = [old for old, new in then if new == _negative_class_id(goal)]
        return negatives == [sample.negative_class_id]
    return goal.terms.error == "any" or places == sorted(places)


def _negative_class_id(goal: ProjectGoal) -> int | None:
    if goal.terms.error != "missed":
        return None
    return goal.question.class_ids[negative_class(goal.question.scheme)]


def load_attempt(
    session: Session,
    goal: ProjectGoal,
    sample: Sample,
    cohort: Cohort,
    model: Model,
    queued: Collection[UUID],
) -> tuple[Attempt, Integers, list[Row]]:
    """With the outcome of each place, and the items whose stored outcome is out of date."""
    assert sample.design
    assert sample.places
    places, class_ids = sample.places, goal.question.class_ids
    index = {old: class_ids.index(new.id) for old, new in goal.question.classes_now.items()}
    label = np.array([index[each] for each in places.class_id], np.int64)
    results = model.results if model.round is sample.round else None
    stored_rows = (results or load_results(session, sample.round, cohort)).stored_row.tolist()
    row_today = {stored: row for row, stored in enumerate(stored_rows) if stored >= 0}
    row = np.array([row_today.get(each, -1) for each in places.row], np.int64)

    answers, is_error = answers_to(session, sample), goal.terms.errors(cohort.scheme)
    drawn, outcome = np.zeros(len(row), bool), np.full(len(row), Outcome.AWAITED, np.int64)
    items = select(SampleItem.place, SampleItem.slide_id, SampleItem.agreed)
    changed = []
    for place, slide_id, stored in session.execute(items.filter_by(sample_id=sample.id)):
        # What counts against the model does so for good, or setting answers aside could bias it.
        if slide_id is None or stored is False:
            agreed = stored
        elif reference := answers[slide_id].reference:
            agreed = not is_error[label[place], index[reference]]
        else:
            is_labelled = row[place] >= 0 and cohort.label[row[place]] != UNREAD
            agreed = False if is_labelled and slide_id not in queued else None
        drawn[place], outcome[place] = True, _OUTCOMES[agreed]
        if agreed != stored:
            changed.append({"sample_id": sample.id, "place": place, "agreed": agreed})
    # A label that people are arguing about is not left to the model.
    row[~drawn & np.append(cohort.disputed, False)[row]] = -1
    return Attempt(sample.design, row, label, np.array(places.chance), drawn), outcome, changed
