"""The rows behind a round's test and sealed scores, from which anybody can work them out again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, create_model
from sqlalchemy import select

from pathal.platform.database import Session, in_parts
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Patient, Slide
from pathal.study.rounds.held_out import Scored, scored_sealed_slides, scored_test_slides

_COLUMNS = ("split", "file", "patient", "site", "scanner", "label", "model_label")


@dataclass(frozen=True)
class ScoredTable:
    """It reads as a `Listing` does. No query can give it, since probabilities lie in a file."""

    name: str
    row: type[BaseModel]
    round: Round

    def rows(self, session: Session) -> Iterator[BaseModel]:
        sets = {"test": scored_test_slides, "sealed": scored_sealed_slides}
        for split, find in sets.items():
            scored = find(session, self.round)
            for cells in _cells(session, scored) if scored else ():
                yield self.row(**dict(zip(self.row.model_fields, (split, *cells), strict=False)))

    def count(self, session: Session) -> int:
        return sum(1 for _ in self.rows(session))


def scored_table(round_: Round) -> ScoredTable:
    """The sealed slides are there only if this round's model was scored on them."""
    columns: dict[str, Any] = dict.fromkeys(_COLUMNS, (str | None, None))
    columns |= {f"p_{name}": (float | None, None) for name in round_.scheme.classes}
    return ScoredTable(f"scored-{round_.number}", create_model("ScoredRow", **columns), round_)


def _cells(session: Session, scored: Scored) -> Iterator[tuple[object, ...]]:
    facts = select(Slide.id, Slide.file, Patient.identifier, Slide.site, Slide.scanner)
    about = {
        row.id: row[1:]
        for part in in_parts(scored.slide_ids)
        for row in session.execute(facts.join_from(Slide, Patient).where(Slide.id.in_(part)))
    }
    answers = scored.answers
    for at, slide_id in enumerate(scored.slide_ids):
        labels = (answers.scheme.classes[own[at]] for own in (answers.truth, answers.predicted))
        chances = () if answers.probabilities is None else answers.probabilities[at].tolist()
        yield (*about[slide_id], *labels, *chances)
