"""The marks that the simulated reader has for a cohort's slides."""

from dataclasses import replace
from functools import partial

from pathal.core.errors import PathalError
from pathal.core.patch_classes import classes_named
from pathal.sources.manifests import Problem
from pathal.sources.manifests.marks import MarkFiles
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.marking import marked_patches
from pathal_worker.simulation.cohort import LabelledCohort

NO_PLACES = "Its marks cannot be placed, as its features have no `coords`."
OFF_THE_TISSUE = "None of its marks lies on a patch. Give them in full-resolution pixels."


def with_marks(cohort: LabelledCohort, files: MarkFiles) -> LabelledCohort:
    """A slide whose marks cannot be used is a problem, and keeps its label."""
    findings, marked, problems = Findings(cohort.scheme), {}, []
    found = files.read(
        (entry.file for entry in cohort.entries),
        partial(classes_named, scheme=cohort.scheme),
        findings.patch_classes,
    )
    for row, (entry, slide) in enumerate(zip(cohort.entries, cohort.slides, strict=True)):
        problem = found.problems.get(entry.file)
        if marks := found.marks.get(entry.file):
            if (patches := marked_patches(marks, slide.patches, findings)).any():
                marked[row] = patches
            else:
                problem = OFF_THE_TISSUE if slide.patches else NO_PLACES
        if problem:
            problems.append(Problem(problem, entry.file, entry.row))

    given = f"{len(marked):,} slides have marks, which `auto` is given once it has them read."
    notes = [given, *found.notes]
    if not marked:
        causes = [*found.notes, *map(str, problems[:1])]
        raise PathalError(" ".join(["No slide has a mark that can be used.", *causes]))
    return replace(
        cohort, marks=marked, notes=cohort.notes + notes, problems=cohort.problems + problems
    )
