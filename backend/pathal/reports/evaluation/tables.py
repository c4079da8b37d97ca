"""An evaluation's tables and warnings. They need no matplotlib, so a terminal can show them."""

from pathal.core.evaluation.groups import SCANNER, SITE
from pathal.core.evaluation.schemas import (
    Breakdown,
    Evaluation,
    LabelAgreement,
    Level,
    Proportion,
    Scores,
)
from pathal.core.labels import LabelScheme, class_names
from pathal.reports.html.page import Table
from pathal.reports.wording import NOTHING, counts, shown

MAX_CLASS_COLUMNS = 8


def metric_name(scheme: LabelScheme) -> str:
    return "QWK" if scheme.ordered else "Accuracy"


def levels(found: Evaluation) -> dict[str, Level]:
    both = {"Per slide": found.per_slide, "Per patient": found.per_patient}
    return {unit: level for unit, level in both.items() if level}


def commonest(agreement: LabelAgreement) -> float:
    """The share of people's commonest label."""
    totals = list(map(sum, agreement.confusion))
    return max(totals) / sum(totals)


def agreement_table(found: Evaluation) -> Table:
    units = {unit: level for unit, level in levels(found).items() if level.agreement}
    own = [level.agreement for level in units.values() if level.agreement]
    weighted = ["Quadratic weighted kappa", *(shown(each.quadratic_kappa) for each in own)]
    rows = [
        counts("Number", *(level.count for level in units.values())),
        *([weighted] if found.scheme.ordered else []),
        ["Cohen's kappa", *(shown(each.kappa) for each in own)],
        ["Accuracy (the same label)", *(shown(each.accuracy) for each in own)],
        ["Balanced accuracy (the mean recall)", *(shown(each.balanced_accuracy) for each in own)],
        ["Accuracy of always giving the commonest label", *(f"{commonest(e):.3f}" for e in own)],
    ]
    return Table(["Agreement with people", *units], rows)


def detection_tables(found: Evaluation) -> list[Table]:
    tables = []
    for unit, level in levels(found).items():
        finding = [
            [each.name, *_share(each.sensitivity), *_share(each.specificity), shown(each.kappa)]
            for each in level.detections
        ]
        telling = [
            [
                own.name,
                *_share(own.positive_predictive_value),
                *_share(own.negative_predictive_value),
            ]
            for own in level.detections
        ]
        header = [unit, "Found", "Sensitivity", "Cleared", "Specificity", "Cohen's kappa"]
        values = [f"Predictive values {unit.lower()}", "True/called", "PPV", "True/called", "NPV"]
        tables += [Table(header, finding), Table(values, telling)]
    return tables


def auroc_table(found: Evaluation) -> Table:
    units = levels(found)
    rows = [
        [own[0].name, *(shown(each.auroc) for each in own)]
        for own in zip(*(level.detections for level in units.values()), strict=True)
    ]
    if rows[1:]:
        rows.append(["Mean", shown(found.scores.auroc), *[NOTHING] * (len(units) - 1)])
    return Table(["AUROC", *units], rows)


def calibration_table(found: Evaluation) -> Table:
    rows = [
        [
            each.name,
            f"{each.overall.predicted:.3f}",
            *map(shown, (each.overall.observed, each.slope, each.brier)),
        ]
        for each in found.reliability
    ]
    return Table(
        ["Calibration", "Mean probability", "Observed share", "Slope", "Brier score"], rows
    )


def labels_table(part: Breakdown, scheme: LabelScheme) -> Table:
    """With many classes, each group's commonest one stands for them."""
    names, rows = class_names(scheme), []
    many = len(names) > MAX_CLASS_COLUMNS
    for group in part.groups:
        slides = sum(group.labels)
        cells = [f"{count:,} ({count / slides:.0%})" for count in group.labels]
        top = group.labels.index(max(group.labels))
        shares = [f"{names[top]}: {cells[top]}"] if many else cells
        rows.append([*counts(group.name, group.patients, slides), *shares])
    header = [f"Labels by {part.column}", "Patients", "Slides", *(["Commonest"] if many else names)]
    return Table(header, rows)


def breakdown_table(part: Breakdown, whole: Scores, scheme: LabelScheme) -> Table:
    def row(name: str, scores: Scores) -> list[str]:
        return [name, *map(shown, (scores.score, scores.balanced_accuracy, scores.auroc))]

    rows = [
        *(row(group.name, group.scores) for group in part.groups),
        ["Within groups", NOTHING, NOTHING, shown(part.auroc_within)],
        row("All slides", whole),
        row("The group alone", part.alone),
    ]
    header = [f"Scores by {part.column}", metric_name(scheme), "Balanced accuracy", "AUROC"]
    return Table(header, rows)


def _share(share: Proportion) -> tuple[str, str]:
    return f"{share.count:,}/{share.of:,}", shown(share.estimate)


def warning_about(part: Breakdown, whole: Scores, where: str, who: str = "the model") -> str:
    """For a breakdown that is confounded."""
    is_place = part.column in (SITE, SCANNER)
    name = f"the {part.column.lower()}" if is_place else f"'{part.column}'"
    within = (
        f"but {shown(part.auroc_within)} between slides of the same group"
        if part.auroc_within
        else "but no group has both kinds of slide, so nothing shows that it knows more"
    )
    return (
        f"The model may have learnt {name} rather than the diagnosis. {where}, {name} alone gives "
        f"an AUROC of {shown(part.alone.auroc)}. Overall {who} has {shown(whole.auroc)}, {within}."
        f"{'' if is_place else ' This is harmless if the column follows from the diagnosis.'}"
    )
