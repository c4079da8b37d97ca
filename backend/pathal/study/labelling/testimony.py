"""All that labels rest on, read for many slides at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, select

from pathal.platform.database import Session, in_parts
from pathal.study.labelling.deriving import Ruled, Said
from pathal.study.models.labelling import (
    Assignment,
    EntryState,
    GivenAnswer,
    Outcome,
    Purpose,
    QueueEntry,
    Reading,
)
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Review, Verdict
from pathal.study.models.slides import Slide
from pathal.study.questions.values import Meanings

Slides = tuple[UUID, ...]


class Testimony:
    """About these slides and, if a question is asked of cases, their cases' other slides."""

    def __init__(
        self, session: Session, questions: Sequence[Question], slide_ids: Sequence[UUID]
    ) -> None:
        self._session = session
        self.meanings = {question.id: Meanings(question) for question in questions}
        of_cases = any(question.subject == "case" for question in questions)
        self._cases = self._whole_cases(slide_ids) if of_cases else _singly(slide_ids)
        self.slide_ids = [slide_id for case in self._cases for slide_id in case]
        self._answers = defaultdict[tuple[UUID, int], list[Said]](list)
        self._verdicts: dict[tuple[UUID, int], Review] = {}
        for part in in_parts(self.slide_ids):
            for question_id, said in self._said(Reading.slide_id.in_(part), *_COUNTS):
                self._answers[said.slide_id, question_id].append(said)
            reviews = select(Review).where(Review.slide_id.in_(part), ~Review.set_aside)
            for review in session.scalars(reviews.order_by(Review.id)):
                self._verdicts[review.slide_id, review.question_id] = review
        judged = {each for review in self._verdicts.values() for each in review.judged_reading_ids}
        self._judged = {
            (said.reading_id, question_id): said
            for part in in_parts(list(judged))
            for question_id, said in self._said(Reading.id.in_(part))
        }

    def subjects(self, question: Question) -> list[Slides]:
        """Each group of slides that shares one answer to it."""
        return self._cases if question.subject == "case" else _singly(self.slide_ids)

    def subject(self, question: Question, slide_id: UUID) -> Slides:
        return next(slides for slides in self.subjects(question) if slide_id in slides)

    def answers(self, question_id: int, slides: Slides) -> list[Said]:
        """Oldest first."""
        return sorted(
            said for each in slides for said in self._answers.get((each, question_id), ())
        )

    def review(self, question_id: int, slides: Slides) -> Review | None:
        reviews = (self._verdicts.get((each, question_id)) for each in slides)
        return max(filter(None, reviews), key=lambda review: review.id, default=None)

    def verdict(self, question_id: int, slides: Slides) -> Ruled | None:
        if (review := self.review(question_id, slides)) is None:
            return None
        value = self.meanings[question_id].of_stored(review.class_id, review.label, review.gleason)
        judged = (self._judged.get((each, question_id)) for each in review.judged_reading_ids)
        excludes = review.verdict == Verdict.EXCLUDE
        return Ruled(None if excludes else value, list(filter(None, judged)))

    def _whole_cases(self, slide_ids: Sequence[UUID]) -> list[Slides]:
        cases = defaultdict[int, set[UUID]](set)
        for part in in_parts(slide_ids):
            theirs = select(Slide.case_id).where(Slide.id.in_(part)).correlate(None)
            members = select(Slide.case_id, Slide.id).where(Slide.case_id.in_(theirs))
            for case_id, slide_id in self._session.execute(members):
                cases[case_id or 0].add(slide_id)
        alone = set(slide_ids).difference(*cases.values())
        return [*(tuple(sorted(case)) for case in cases.values()), *_singly(alone)]

    def _said(self, *conditions: ColumnElement[bool]) -> Iterator[tuple[int, Said]]:
        found = self._session.execute(
            select(GivenAnswer.question_id, Reading.id, Reading.slide_id, Reading.user_id)
            .add_columns(Reading.outcome, GivenAnswer.class_id, GivenAnswer.value)
            .add_columns(GivenAnswer.gleason)
            .join_from(Reading, GivenAnswer)
            .outerjoin(Assignment, Assignment.id == Reading.assignment_id)
            .outerjoin(QueueEntry, QueueEntry.id == Assignment.entry_id)
            .where(*conditions)
        )
        for question_id, reading_id, slide_id, user_id, outcome, *stored in found:
            if meanings := self.meanings.get(question_id):
                value = meanings.of_stored(*stored)
                own_outcome = outcome if value.text is None else Outcome.GRADED
                yield question_id, Said(reading_id, slide_id, user_id, own_outcome, value)


def _singly(slide_ids: Iterable[UUID]) -> list[Slides]:
    return [(each,) for each in slide_ids]


# One of two blind readings decides nothing yet.
_COUNTS = (
    Reading.purpose == Purpose.GRADING,
    Reading.stands(),
    ~GivenAnswer.set_aside,
    QueueEntry.state.is_distinct_from(EntryState.OPEN),
)
