"""The rows behind a round's test and sealed scores, from which anybody can work them out again."""

from collections.abc import Iterator
from typing import Any

from pydantic import create_model
from sqlalchemy import select

from pathal.platform.database import Session, in_parts
from pathal.reports.writers import Rows
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Patient, Slide
from pathal.study.rounds.held_out import Scored, scored_sealed_slides, scored_test_slides

_COLUMNS = ("split", "file", "patient", "site", "scanner", "label", "model_label")


def scored_rows(session: Session, round_: Round) -> Rows:
    """The sealed slides are there only if this round's model was scored on them."""
    columns: dict[str, Any] = dict.fromkeys(_COLUMNS, (str | None, None))
    columns |= {f"p_{name}": (float | None, None) for name in round_.scheme.classes}
    shape = create_model("ScoredRow", **columns)
    sets = {
        "test": scored_test_slides(session, round_),
        "sealed": scored_sealed_slides(session, round_),
    }
    rows = [
        shape(**dict(zip(columns, (split, *cells), strict=False)))
        for split, scored in sets.items()
        if scored
        for cells in _cells(session, scored)
    ]
    return Rows(f"scored-{round_.number}", shape, rows)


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
