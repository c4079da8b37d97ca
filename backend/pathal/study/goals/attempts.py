"""An attempt at a goal is a frozen model with its sample. This stores it, and scores it."""

import secrets
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select, update

from pathal.core.finishing import UNREAD, Attempt, Outcome, freeze
from pathal.core.finishing.goal import Doubles, Flags, Integers, negative_class
from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.study.goals.cohort import Cohort, Model
from pathal.study.goals.queueing import GradingQueue
from pathal.study.models.draws import Sample, SampleItem, SampleKind
from pathal.study.models.goals import ProjectGoal
from pathal.study.rounds.drawing import record_sample
from pathal.study.samples.first_answers import answers_to

_OUTCOMES = {None: Outcome.AWAITED, True: Outcome.AGREED, False: Outcome.AGAINST}


@dataclass(frozen=True, eq=False)
class Places:
    """A sample's items as they were drawn, with their slides' rows in a cohort."""

    row: Integers
    class_id: Integers
    chance: Doubles
    drawn: Flags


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


def start_attempt(
    session: Session, goal: ProjectGoal, cohort: Cohort, model: Model
) -> tuple[Sample, Places]:
    assert model.round is not None
    attempt = freeze(goal.terms, model.known, next_number(session, goal), secrets.randbits(48))
    design, class_ids = attempt.design, model.round.class_ids
    sample = Sample(
        kind=SampleKind.GOAL,
        goal_id=goal.id,
        design=design,
        population=design.population,
        size=design.sample,
        seed=design.seed,
        negative_class_id=_negative_class_id(goal),
    )
    places = (each.tolist() for each in (attempt.row, attempt.label, attempt.chance, attempt.drawn))
    items = [
        {
            "slide_id": cohort.ids[row],
            "class_id": class_ids[label],
            "chance": chance,
            "drawn": drawn,
        }
        for row, label, chance, drawn in zip(*places, strict=True)
    ]
    record_sample(session, model.round, sample, items)
    session.analyse(SampleItem)
    facts = {"round": model.round.number, "slides": design.sample, "seed": design.seed}
    audit_log.record(session, None, "goal.sample-drawn", goal.project, goal.number, **facts)
    class_id = np.array(class_ids)[attempt.label]
    return sample, Places(attempt.row, class_id, attempt.chance, attempt.drawn)


def drop_attempt(session: Session, goal: ProjectGoal, sample: Sample, cause: str) -> None:
    sample.dropped_at = now()
    audit_log.record(session, None, "goal.sample-dropped", goal.project, goal.number, cause=cause)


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


def load_places(session: Session, sample: Sample, cohort: Cohort) -> Places:
    facts = SampleItem.slide_id, SampleItem.class_id, SampleItem.chance, SampleItem.drawn
    items = select(*facts).filter_by(sample_id=sample.id).order_by(SampleItem.place)
    found = session.connection().execute(items).all()
    slide_ids, class_ids, chances, drawn = zip(*found, strict=True) if found else [()] * len(facts)
    return Places(
        cohort.rows(slide_ids),
        np.array(class_ids, np.int64),
        np.array(chances, float),
        np.array(drawn, bool),
    )


def load_attempt(
    session: Session,
    goal: ProjectGoal,
    sample: Sample,
    places: Places,
    cohort: Cohort,
    queue: GradingQueue,
) -> tuple[Attempt, Integers]:
    """With the outcome of each place, which this brings up to date."""
    assert sample.design is not None
    class_ids = goal.question.class_ids
    index = {old: class_ids.index(new.id) for old, new in goal.question.classes_now.items()}
    used, which = np.unique(places.class_id, return_inverse=True)
    # A label that people are arguing about is not left to the model.
    is_disputed = ~places.drawn & np.append(cohort.disputed, False)[places.row]
    attempt = Attempt(
        design=sample.design,
        row=np.where(is_disputed, -1, places.row),
        label=np.array([index[each] for each in used.tolist()], np.int64)[which],
        chance=places.chance,
        drawn=places.drawn,
    )

    answers, is_error = answers_to(session, sample), goal.terms.errors(cohort.scheme)
    outcome, changed = np.full(len(attempt.row), Outcome.AWAITED, np.int64), []
    drawn = select(SampleItem.place, SampleItem.slide_id, SampleItem.agreed)
    for place, slide_id, stored in session.execute(
        drawn.filter_by(sample_id=sample.id, drawn=True)
    ):
        row = attempt.row[place]
        # What counts against the model does so for good, or setting answers aside could bias it.
        if slide_id is None or stored is False:
            agreed = stored
        elif reference := answers[slide_id].reference:
            agreed = not is_error[attempt.label[place], index[reference]]
        else:
            is_labelled = row >= 0 and cohort.label[row] != UNREAD
            agreed = False if is_labelled and slide_id not in queue.slides else None
        outcome[place] = _OUTCOMES[agreed]
        if agreed != stored:
            changed.append({"sample_id": sample.id, "place": place, "agreed": agreed})
    session.execute(update(SampleItem), changed)
    return attempt, outcome
