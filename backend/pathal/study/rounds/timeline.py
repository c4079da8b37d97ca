"""All that has happened to a slide's label, oldest first."""

from collections.abc import Iterator

from sqlalchemy import select

from pathal.core.questions import FIRST_KEY
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.study.labelling.review_schemas import TimelineEvent
from pathal.study.models.labelling import Outcome, Purpose, QueueEntry, Reading, Reason
from pathal.study.models.reviews import Review, Verdict
from pathal.study.models.rounds import (
    WHEN_FLAGGED,
    PoolEntry,
    PoolExit,
    PseudoLabel,
    Round,
    RoundSlide,
)
from pathal.study.models.slides import Slide
from pathal.study.rounds.flags import flag_reason

_QUEUED = {
    Reason.INFORMATIVE: "Queued as informative",
    Reason.HELD_OUT: "Queued as a held-out slide",
    Reason.RE_READ: "Queued for a re-read",
    Reason.SPOT_CHECK: "Queued at random, to check the model",
    Reason.DOUBTFUL: "Queued for the goal, as the model could not vouch for it",
    Reason.SAMPLE: "Queued at random, for the goal's sample",
    Reason.SPARE: "Queued for the goal ahead of its turn",
    Reason.FLAGGED: "Sent to review as flagged",
    Reason.DISPUTED: "Sent to review, with no agreed answer",
    Reason.CONTROL: "Sent to review as a random control",
    Reason.HELD_OUT_CHECK: "Sent to review at random, to check the held-out labels",
    Reason.STUDY: "Queued for a reader study",
}
_ANSWERED = {
    Outcome.GRADED: "Graded",
    Outcome.DEFERRED: "Deferred",
    Outcome.UNSUITABLE: "Found unsuitable",
    Outcome.ATYPICAL: "Found atypical",
    Outcome.SECOND_OPINION: "Referred for a second opinion",
    Outcome.WITHDRAWN: "Answer undone",
}
_SETTING = {Purpose.GRADING: "", Purpose.REVIEW: " in review", Purpose.STUDY: " in a reader study"}
_LEFT_POOL = {
    PoolExit.RETURN_ORIGINAL: "Returned from the noisy pool with its label",
    PoolExit.RETURN_PSEUDO: "Returned from the noisy pool with a pseudo-label",
    PoolExit.REVIEWED: "Left the noisy pool with a verdict",
    PoolExit.RELABELLED: "Left the noisy pool with a new reading",
}
_RULED = {Verdict.CONFIRM: "Confirmed", Verdict.CORRECT: "Corrected", Verdict.EXCLUDE: "Excluded"}


def timeline(session: Session, slide: Slide) -> list[TimelineEvent]:
    imported = TimelineEvent(at=slide.created_at, kind="imported", text="Slide imported")
    events = [imported, *_by_people(session, slide), *_by_rounds(session, slide)]
    return sorted(events, key=lambda event: event.at)


def _by_people(session: Session, slide: Slide) -> Iterator[TimelineEvent]:
    readings = select(Reading, User.name).outerjoin(User).where(Reading.slide_id == slide.id)
    for reading, reader in session.execute(readings):
        text = _ANSWERED[reading.outcome] + _SETTING[reading.purpose]
        yield _answer(reading, "reading", text if reader else "Label imported", reader)
    reviews = select(Review, User.name).join(User).where(Review.slide_id == slide.id)
    for review, reviewer in session.execute(reviews):
        yield _answer(review, "verdict", _RULED[review.verdict], reviewer)


def _answer(row: Reading | Review, kind: str, text: str, by: str | None) -> TimelineEvent:
    return TimelineEvent(
        at=row.created_at,
        kind=kind,
        question=row.question.key if isinstance(row, Review) else FIRST_KEY,
        text=text,
        by=by,
        label=row.label,
        gleason=row.gleason,
        comment=row.comment,
    )


def _by_rounds(session: Session, slide: Slide) -> Iterator[TimelineEvent]:
    entries = select(QueueEntry, Round.number).outerjoin(Round)
    for entry, number in session.execute(entries.where(QueueEntry.slide_id == slide.id)):
        text = _QUEUED[entry.reason] + (f" by round {number}" if number else "")
        yield TimelineEvent(at=entry.created_at, kind="queued", text=text)
    guesses = select(PseudoLabel, Round).join(Round).where(PseudoLabel.slide_id == slide.id)
    for guess, round_ in session.execute(guesses):
        yield TimelineEvent(
            at=guess.created_at,
            kind="pseudo-label",
            text=f"Pseudo-labelled by the model of round {round_.number}",
            question=round_.question.key,
            label=guess.label,
        )
    stays = select(PoolEntry, Round.number, RoundSlide).join_from(PoolEntry, Round)
    stays = stays.join(RoundSlide, WHEN_FLAGGED).where(PoolEntry.slide_id == slide.id)
    for stay, number, found in session.execute(stays):
        reason = flag_reason(stay.rank, found.doubt, found.rival, found.complexity, found.loss)
        text = f"Put in the noisy pool by round {number}"
        yield TimelineEvent(at=stay.entered_at, kind="pool", text=text, comment=reason)
        if stay.exited_at and stay.exit_reason:
            yield TimelineEvent(at=stay.exited_at, kind="pool", text=_LEFT_POOL[stay.exit_reason])
