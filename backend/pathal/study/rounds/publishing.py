"""Turning a round's decisions into queue entries, pseudo-labels and stays in the noisy pool."""

import math
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import insert, select, update

from pathal.core.label_errors import LabelErrors
from pathal.core.round_settings import Decision, Standing
from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.study.labelling import queue
from pathal.study.models.draws import SampleKind
from pathal.study.models.labelling import Purpose, QueueEntry, Reason
from pathal.study.models.rounds import PoolEntry, PoolExit, PseudoLabel, Round, RoundSlide
from pathal.study.models.scores import HeldOutResult, RoundMetrics
from pathal.study.rounds.drawing import draw_uniformly
from pathal.study.rounds.filling import fill_queue, unchanged
from pathal.study.rounds.held_out_check import check_held_out
from pathal.study.rounds.snapshot import Snapshot


@dataclass(frozen=True)
class RoundOutcome:
    """What the learning code made of a snapshot. Rows are the snapshot's."""

    decisions: dict[int, Decision]
    note: str | None
    columns: dict[str, list[Any]]  # Those of `RoundSlide` that need a model. Empty without one.
    marks_help: bool
    label_errors: LabelErrors | None


class RoundPublisher:
    """Works inside the publishing transaction, which holds the project's lock."""

    def __init__(
        self, session: Session, round_: Round, snapshot: Snapshot, result: RoundOutcome
    ) -> None:
        self.session = session
        self.round = round_
        self.project = round_.project
        self.question = round_.question
        self.snapshot = snapshot
        self.its_rounds = select(Round.id).filter_by(question_id=round_.question_id)
        self.result = result
        self.rng = random.Random(f"review {round_.settings.seed} {round_.number}")
        self.decisions: dict[int, Decision] = {}
        self.columns = result.columns

    def publish(self, test: HeldOutResult, seconds: float) -> None:
        self.round.scheme, self.round.class_ids = self.snapshot.scheme, self.snapshot.class_ids
        queued = fill_queue(self.session, self.round, self.snapshot, self.result.decisions)
        self._settle_decisions(queued)
        self._pseudo_label()
        self._update_pool()
        controls = self._send_to_review()
        checked = check_held_out(self.session, self.round, self.rng)
        self.session.analyse(QueueEntry, PseudoLabel, PoolEntry)
        decided = Counter(self.decisions.values())
        standings = Counter(self.snapshot.standings if self.columns else ())
        self.round.encoding, self.round.note = self.project.encoding, self._note(checked)
        self.round.metrics = RoundMetrics(
            test=test,
            training_slides=sum(each != Standing.HELD_OUT for each in self.snapshot.standings),
            labels_used=standings[Standing.LABELLED] + standings[Standing.REVIEWED],
            pseudo_labels_used=standings[Standing.PSEUDO_LABELLED] + standings[Standing.RETURNED],
            readings_used=self.snapshot.readings_used,
            informative=decided[Decision.INFORMATIVE],
            confident=decided[Decision.CONFIDENT],
            noisy=decided[Decision.NOISY],
            returned=decided[Decision.RETURN_ORIGINAL] + decided[Decision.RETURN_PSEUDO],
            dropped=len(self.result.decisions.keys() - self.decisions.keys()),
            held_out_queued=Counter(queued.values())[Reason.HELD_OUT],
            controls=controls,
            seconds=round(seconds, 2),
            marks_help=self.result.marks_help,
            label_errors=self.result.label_errors,
        )
        job_id, number = self.round.job_id, self.round.number
        audit_log.record(self.session, None, "round.done", self.project, job_id, number=number)

    def _note(self, on_held_out: str | None) -> str | None:
        notes = self.result.note, on_held_out, self._waiting_for_images()
        return " ".join(filter(None, notes)) or None

    def _waiting_for_images(self) -> str | None:
        chosen = self._rows(Decision.INFORMATIVE, Decision.NOISY)
        if count := sum(not self.snapshot.slides[row].has_image for row in chosen):
            return f"Chosen slides with no image ({count:,}) reach readers once they have one."
        return None

    def _rows(self, *wanted: Decision) -> list[int]:
        return [row for row, decision in self.decisions.items() if decision in wanted]

    def _id(self, row: int) -> UUID:
        return self.snapshot.slides[row].id

    def _settle_decisions(self, queued: dict[UUID, Reason]) -> None:
        """Those about slides that changed are dropped, and the queue has the last word."""
        made = self.result.decisions
        others = [row for row, decision in made.items() if decision != Decision.INFORMATIVE]
        kept = unchanged(self.session, self.round, self.snapshot, others)
        self.decisions = {row: made[row] for row in kept} | {
            row: Decision.INFORMATIVE
            for row, slide in enumerate(self.snapshot.slides)
            if queued.get(slide.id) == Reason.INFORMATIVE
        }
        corrections = [
            {"round_id": self.round.id, "slide_id": self._id(row), "decision": decision}
            for row in made.keys() | self.decisions.keys()
            if (decision := self.decisions.get(row)) != made.get(row)
        ]
        if corrections:
            self.session.execute(update(RoundSlide), corrections)

    def _pseudo_label(self) -> None:
        in_force = select(PseudoLabel).where(
            PseudoLabel.round_id.in_(self.its_rounds),
            PseudoLabel.ended_at.is_(None),
            PseudoLabel.goal_id.is_(None),
        )
        flagged = set(map(self._id, self._rows(Decision.NOISY)))
        for guess in self.session.scalars(in_force).all():
            if self.round.settings.ends_pseudo_labels or guess.slide_id in flagged:
                guess.ended_at = now()
        self.session.flush()
        self.session.add_all(
            PseudoLabel(
                project_id=self.project.id,
                slide_id=self._id(row),
                round_id=self.round.id,
                label=self.columns["prediction"][row],
                confidence=self.columns["confidence"][row],
                from_pool=self.decisions[row] == Decision.RETURN_PSEUDO,
            )
            for row in self._rows(Decision.CONFIDENT, Decision.RETURN_PSEUDO)
        )

    def _update_pool(self) -> None:
        for row in self._rows(Decision.RETURN_ORIGINAL, Decision.RETURN_PSEUDO):
            self.session.execute(
                update(PoolEntry)
                .where(PoolEntry.slide_id == self._id(row), PoolEntry.exited_at.is_(None))
                .where(PoolEntry.round_id.in_(self.its_rounds))
                .values(exited_at=now(), exit_round=self.round.number)
                .values(exit_reason=PoolExit(self.decisions[row].value))
            )
        self.session.add_all(
            PoolEntry(
                project_id=self.project.id,
                slide_id=self._id(row),
                round_id=self.round.id,
                label=self.snapshot.slides[row].label,
                rank=rank,
            )
            for rank, row in enumerate(self._rows(Decision.NOISY), 1)
        )

    def _send_to_review(self) -> int:
        """Flags in order of doubt, with controls at random places. Returns how many controls."""
        reviews = queue.open_entries(self.project, Purpose.REVIEW, with_imageless=True)
        its_reviews = reviews.filter_by(question_id=self.question.id)
        in_review = set(self.session.scalars(its_reviews.with_only_columns(QueueEntry.slide_id)))
        flagged = [row for row in self._rows(Decision.NOISY) if self._id(row) not in in_review]
        ever_flagged = set(
            self.session.scalars(
                select(PoolEntry.slide_id).where(PoolEntry.round_id.in_(self.its_rounds))
            )
        )
        unflagged = {
            slide.id: row
            for row, slide in enumerate(self.snapshot.slides)
            if self.snapshot.standings[row] == Standing.LABELLED
            and not (slide.id in ever_flagged or slide.id in in_review)
        }
        controls = self._draw_controls(unflagged, len(flagged))
        places = [
            *((row, Reason.FLAGGED, (at + 0.5) / len(flagged)) for at, row in enumerate(flagged)),
            *((row, Reason.CONTROL, self.rng.random()) for row in controls),
        ]
        self.session.add_all(
            queue.new_entry(
                self.project, self._id(row), reason, position, self.round.id, question=self.question
            )
            for row, reason, position in places
        )
        return len(controls)

    def _draw_controls(self, rows: dict[UUID, int], flags: int) -> list[int]:
        if not (wanted := math.ceil(flags * self.project.options.controls_per_flag)):
            return []
        labels = {
            key: label for key, row in rows.items() if (label := self.snapshot.slides[row].label)
        }
        seed = self.rng.getrandbits(48)
        _, drawn = draw_uniformly(
            self.session, SampleKind.CONTROL, self.round, labels, wanted, seed
        )
        return unchanged(self.session, self.round, self.snapshot, (rows[each] for each in drawn))


def record_slides(
    round_id: int, snapshot: Snapshot, result: RoundOutcome, session: Session
) -> None:
    rows = [
        {
            "round_id": round_id,
            "slide_id": slide.id,
            "row": row,
            "standing": snapshot.standings[row].name.lower(),
            "label": slide.label,
            "label_source": slide.label_source,
            "target": snapshot.targets[row],
            "decision": result.decisions.get(row),
        }
        | {name: values[row] for name, values in result.columns.items()}
        for row, slide in enumerate(snapshot.slides)
    ]
    session.execute(insert(RoundSlide).execution_options(render_nulls=True), rows)
    session.analyse(RoundSlide)
