"""The site check on a round's training slides. The test set's is with its other tables."""

from collections.abc import Iterator

from pathal.core.evaluation.schemas import ProbedColumn, Probing
from pathal.core.labels import LabelScheme
from pathal.reports.evaluation.sections import GROUP_NOTES, is_folded
from pathal.reports.evaluation.tables import labels_table
from pathal.reports.html.page import Section, Table
from pathal.reports.wording import shown
from pathal.study.rounds.held_out import MAX_PROBED


def site_check_sections(probing: Probing, scheme: LabelScheme) -> Iterator[Section]:
    which = f"{'a random' if probing.slides >= MAX_PROBED else 'the'} {probing.slides:,}"
    yield Section(
        "Site check on the training slides",
        "Would what is learnt in some groups carry over to another? The scores here are not the "
        f"model's, but those of a probe: a linear discriminant on the mean features of {which} "
        "labelled training slides. It is scored on patients whom it has not seen, by five-fold "
        "cross-validation, and again with all of the group's patients left out of its training. "
        "Compare the two with each other, and not with the model's scores.",
        points=GROUP_NOTES,
    )
    parts = [column.seen for column in probing.columns]
    for column in probing.columns:
        tables = [labels_table(column.seen, scheme), _scores_table(column, probing)]
        yield Section(
            f"By {column.seen.column}",
            tables=tables,
            minor=True,
            folded=is_folded(column.seen, parts),
        )


def _scores_table(column: ProbedColumn, probing: Probing) -> Table:
    part, whole = column.seen, probing.scores
    figures = [
        (group.name, seen.balanced_accuracy, unseen.balanced_accuracy, seen.auroc, unseen.auroc)
        for group, unseen in zip(part.groups, column.left_out, strict=True)
        for seen in [group.scores]
    ]
    figures += [
        ("Within groups", None, None, part.auroc_within, column.left_out_auroc_within),
        ("All slides", whole.balanced_accuracy, None, whole.auroc, None),
        ("The group alone", part.alone.balanced_accuracy, None, part.alone.auroc, None),
    ]
    rows = [[row[0], *map(shown, row[1:])] for row in figures]
    header = ["Balanced accuracy", "with the group left out", "AUROC", "with the group left out"]
    return Table([f"Probe by {part.column}", *header], rows)
