from collections.abc import Iterator, Sequence
from dataclasses import replace

from pathal.core.evaluation.groups import SCANNER, SITE
from pathal.core.evaluation.schemas import Breakdown, Evaluation, Level
from pathal.core.labels import class_names
from pathal.reports.evaluation import figures, tables
from pathal.reports.html.page import Section

MAX_OPEN_COLUMNS = 4
FEW_PATIENTS = 25  # The fewest for which the intervals' coverage is checked.

_PATIENT_RULES = {
    "isup": "A patient's grade is the highest grade group among their scored slides, taken for "
    "people and for the model separately. It is not a global Gleason score.",
    "ordinal": "A patient's grade is the highest among their scored slides, taken for people and "
    "for the model separately.",
    "nominal": "A patient is positive for a class if any of their scored slides has it, for people "
    "and for the model separately.",
}
_POSITIVE_RULES = {
    "isup": "Positive means at or above the row's grade group, so the first row is cancer against "
    "benign.",
    "ordinal": "Positive means at or above the row's grade.",
    "nominal": "Positive means the row's class, against all the others.",
}
_INTERVALS = (
    "Brackets hold 95% intervals, which allow for a patient's slides being alike. They describe "
    "this one model, and not others that its training might have given. A dash marks a figure "
    "that these slides leave undefined."
)
GROUP_NOTES = (
    "Within groups, the AUROC compares only slides of the same group. A model that knows nothing "
    "but the group gets 0.5 there, however good its accuracy in each group looks.",
    "The group alone guesses a slide's label from other patients' labels in its group, by "
    "five-fold cross-validation, which can fall below 0.5 by chance. Small groups share a row, but "
    "are not compared with each other.",
)


def evaluation_sections(title: str, text: str, found: Evaluation) -> list[Section]:
    """One section with this title and text, and those that stand under it."""
    names = class_names(found.scheme)
    matrices = {
        unit: level.agreement.confusion
        for unit, level in tables.levels(found).items()
        if level.agreement
    }
    drawn = len(names) <= figures.MAX_CLASSES_DRAWN
    first = Section(
        title,
        f"{text} The {found.per_slide.count:,} slides below come from {found.patients:,} patients.",
        figures.confusion_matrices(matrices, names) if drawn else None,
        [tables.agreement_table(found)],
        [_INTERVALS, *few_patients(found)],
    )
    parts = [_detection(found), *_probabilities(found, drawn=drawn), *_groups(found)]
    return [first, *(replace(part, minor=True) for part in parts)]


def few_patients(found: Evaluation) -> Iterator[str]:
    if found.patients < FEW_PATIENTS:
        yield (
            f"These are only {found.patients:,} patients, however many slides they have. So few "
            "can miss a kind of patient on whom the model fails, and no interval shows that."
        )


def is_folded(part: Breakdown, parts: Sequence[Breakdown]) -> bool:
    """Of many columns, the page opens only sites, scanners and those that give cause."""
    return len(parts) > MAX_OPEN_COLUMNS and not (part.confounded or part.column in (SITE, SCANNER))


def _detection(found: Evaluation) -> Section:
    kind = found.scheme.kind
    return Section(
        "Sensitivity and specificity",
        f"{_POSITIVE_RULES[kind]} The model's answer is its label: no threshold was fitted. "
        "The positive and negative predictive values (PPV, NPV) hold only where the classes are as "
        "common as they are here.",
        tables=tables.detection_tables(found),
        points=[_PATIENT_RULES[kind], *_one_sided(found.per_patient)] if found.per_patient else [],
    )


def _one_sided(patients: Level) -> Iterator[str]:
    if names := [each.name for each in patients.detections if not each.specificity.of]:
        yield (
            f"Every patient is positive for {', '.join(names)}, so nothing shows how often the "
            "model would raise a false alarm about a patient."
        )


def _probabilities(found: Evaluation, *, drawn: bool) -> Iterator[Section]:
    if not found.reliability:
        yield Section("ROC and calibration", "The model's probabilities are no longer stored.")
        return
    curves = {
        unit: level.detections
        for unit, level in tables.levels(found).items()
        if any(each.roc for each in level.detections)
    }
    per_patient = " A patient's probability is the highest among their slides."
    yield Section(
        "ROC curves",
        "Each mark is the model's label, which the table above scores. An AUROC needs both "
        f"positives and negatives.{per_patient if found.per_patient else ''}",
        figures.roc_curves(curves) if drawn and curves else None,
        [tables.auroc_table(found)],
    )
    banded = bool(found.reliability[0].bands[1:])
    bands = "Each point is an equal share of the slides, with its 95% interval."
    yield Section(
        "Calibration",
        f"Per slide, with no recalibration. {bands if banded else 'A curve needs 40 slides.'} "
        "A slope of 1 is ideal: below it the probabilities are too extreme, and above it too "
        "timid. It needs ten slides on each side, and some overlap between them. A Brier score "
        "of 0 is best.",
        figures.calibration_curves(found.reliability) if drawn and banded else None,
        [tables.calibration_table(found)],
    )


def _groups(found: Evaluation) -> Iterator[Section]:
    for part in found.breakdowns:
        yield Section(
            f"By {part.column}",
            tables=[
                tables.labels_table(part, found.scheme),
                tables.breakdown_table(part, found.scores, found.scheme),
            ],
            points=GROUP_NOTES if part is found.breakdowns[0] else (),
            warnings=[tables.warning_about(part, found.scores, "On these slides")]
            * part.confounded,
            folded=is_folded(part, found.breakdowns),
        )
