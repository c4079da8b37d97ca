"""Rank a labelled cohort's labels by doubt, as an `auto` round does before it flags them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from pathal.core.errors import PathalError
from pathal.core.label_errors import LabelErrors
from pathal.core.progress import Progress, part_of
from pathal.core.round_settings import RoundSettings, Standing
from pathal_worker.learning.auto.by_patient import MIN_PATIENTS
from pathal_worker.learning.auto.judge import LIKELY_WRONG, Judge
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.round import MIN_LABELS
from pathal_worker.learning.state import CohortState
from pathal_worker.simulation.cohort import LabelledCohort

# Below this, the model has too few examples to tell a class from mistakes.
FEW_LABELS = 10

Assessment = Literal["wrong", "hard", "supported"]


class AuditedLabel(BaseModel):
    file: str
    patient: str | None
    label: str
    suggested: str
    score: float
    verdict: Assessment


@dataclass(frozen=True)
class Audit:
    labels: list[AuditedLabel]  # The most doubtful first.
    errors: LabelErrors
    notes: list[str]


def audit_labels(cohort: LabelledCohort, progress: Progress) -> Audit:
    labels, classes, settings = cohort.truth, cohort.scheme.classes, RoundSettings()
    if len(labels) < MIN_LABELS:
        raise PathalError(f"An audit needs {MIN_LABELS} labelled slides, and has {len(labels)}.")
    state = CohortState(
        np.full_like(labels, Standing.LABELLED), labels, cohort.patient, cohort.gleason
    )
    with threads_for(settings):
        bags = cohort.open_bags(settings).fitted(state.training_set, part_of(progress, 0, 0.5))
        progress("Judging the labels", 0.5)
        judge = Judge(bags, state, cohort.scheme, settings.seed)
        errors, rival = judge.errors(), judge.rival

    def audited(row: int) -> AuditedLabel:
        label, entry = labels[row], cohort.entries[row]
        is_opposed = judge.expected[row, label] < 0.5
        verdict: Assessment = "hard" if is_opposed or errors.rate is None else "supported"
        if judge.doubt[row] > LIKELY_WRONG:
            verdict = "wrong"
        return AuditedLabel(
            file=entry.file,
            patient=entry.patient,
            label=classes[label],
            suggested=classes[rival[row] if verdict == "wrong" or is_opposed else label],
            score=judge.doubt[row],
            verdict=verdict,
        )

    counts = zip(classes, np.bincount(labels), strict=False)
    rare = ", ".join(f"'{name}'" for name, count in counts if 0 < count < FEW_LABELS)
    caution = f"With under {FEW_LABELS} examples of {rare}, those may look wrong for being rare."
    return Audit(
        labels=[audited(row) for row in np.argsort(-judge.doubt, kind="stable")],
        errors=errors,
        notes=_on_patients(cohort) + ([caution] if rare else []),
    )


def _on_patients(cohort: LabelledCohort) -> list[str]:
    patients = len(set(cohort.patient))
    if not any(entry.patient for entry in cohort.entries):
        return ["No patient is named. A patient's slides can vouch for each other's wrong label."]
    if patients < min(MIN_PATIENTS, len(cohort.entries)):
        return [f"With under {MIN_PATIENTS} patients, one whose labels are all wrong is not seen."]
    return []
