"""The marks that the simulated reader has for a cohort's slides."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from pathal.core.errors import PathalError
from pathal.core.patch_classes import classes_named
from pathal.sources.manifests import Problem
from pathal.sources.manifests.marks import Mark, MarkFiles, read_marks
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.marking import marked_patches
from pathal_worker.simulation.cohort import LabelledCohort

NO_PLACES = "Its marks cannot be placed, as its features have no `coords`."
OFF_THE_TISSUE = "None of its marks lies on a patch. Give them in full-resolution pixels."
SHARED = "Its marks' name also fits another slide. Put them in folders named as the slides' are."


def with_marks(cohort: LabelledCohort, files: MarkFiles) -> LabelledCohort:
    """A slide whose marks cannot be used is a problem, and keeps its label."""
    findings, marked, problems = Findings(cohort.scheme), {}, []
    unknown: Counter[str | None] = Counter()
    names = [files.name_for(entry.file) for entry in cohort.entries]
    claims = Counter(names)

    def known_marks(paths: list[Path]) -> list[Mark]:
        marks = [mark for path in paths for mark in read_marks(path)]
        unknown.update(mark.name for mark in marks if not classes_named(mark.name, cohort.scheme))
        return [mark for mark in marks if mark.name not in unknown]

    for row, (name, entry, slide) in enumerate(
        zip(names, cohort.entries, cohort.slides, strict=True)
    ):
        try:
            if name is None or not (marks := known_marks(files.by_name[name])):
                continue
            patches = marked_patches(marks, slide.patches, findings)
            if claims[name] > 1:
                raise PathalError(SHARED)
            if not patches.any():
                raise PathalError(OFF_THE_TISSUE if slide.patches else NO_PLACES)
            marked[row] = patches
        except PathalError as error:
            problems.append(Problem(str(error), entry.file, entry.row))

    notes = [f"{len(marked):,} slides have marks, which count once their slide has been read."]
    if spare := files.by_name.keys() - claims.keys():
        notes.append(
            f"{len(spare):,} files of marks, such as '{min(spare)}', fit none of the slides."
        )
    if unknown:
        notes.append(
            f"Marks of an unknown class are left out: {', '.join(map(repr, list(unknown)[:5]))}. "
            f"The classes are {', '.join(findings.patch_classes)}."
        )
    if not marked:
        causes = [*notes[1:], *map(str, problems[:1])]
        raise PathalError(" ".join(["No slide has a mark that can be used.", *causes]))
    return replace(
        cohort, marks=marked, notes=cohort.notes + notes, problems=cohort.problems + problems
    )
