"""Giving slides the marks that a lab has drawn in QuPath or ASAP."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any
from uuid import UUID

import shapely
from pydantic_core import to_json
from sqlalchemy import delete, insert, select

from pathal.core.patch_classes import patch_classes
from pathal.core.progress import Progress
from pathal.platform.database import Session
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.sources.manifests import marks as files
from pathal.study.cohort.folders import is_within
from pathal.study.imports.inventory import Inventory
from pathal.study.labelling.marks import class_columns, is_of_last_import
from pathal.study.models.marks import Drawn, Mark, Ring
from pathal.study.models.questions import Question
from pathal.study.questions.asked import questions_of

MAX_MARKS_A_SLIDE = 20_000
_UNCLASSED = {"class_id": None, "pattern": None, "background": False}

Row = dict[str, Any]  # A `Mark`, but for its slide and import.


class ImportedMarks:
    """A slide whose marks cannot be used becomes one of the inventory's problems."""

    def __init__(
        self,
        project: Project,
        folder: Path,
        found: Inventory,
        allowed: list[Path] | None,
        progress: Progress,
    ) -> None:
        first, *_ = questions = [each for each in questions_of(project) if each.scheme_kind]
        meaning = cache(partial(_meaning, questions))
        entries = {each.entry.file: each.entry for each in found.sightings}
        source = files.MarkFiles(folder, lambda path: allowed is None or is_within(path, allowed))
        read = source.read(entries, meaning, patch_classes(first.scheme), progress)
        self._rows: dict[str, list[Row]] = {}
        for file, marks in read.marks.items():
            rows = [row | (meaning(mark.name) or {}) for mark in marks for row in _parts(mark)]
            if len(rows) > MAX_MARKS_A_SLIDE:
                read.problems[file] = f"It has over {MAX_MARKS_A_SLIDE:,} marks, so none is used."
            else:
                self._rows[file] = rows or [_row([], None) | {"question_id": first.id}]
        found.problems += [entries[file].problem(why) for file, why in read.problems.items()]
        found.cohort.notes.extend(read.notes)
        self.slides = sum(bool(read.marks[file]) for file in self._rows)
        self.digest = hashlib.sha256(to_json(self._rows)).hexdigest()

    def attach(self, session: Session, job: Job, slide_ids: Mapping[str, UUID]) -> None:
        """Once the plan is written. `slide_ids` are by the entries' files."""
        for file, rows in self._rows.items():
            columns = (Mark.__table__.c[name] for name in rows[0])
            earlier = select(*columns).where(Mark.slide_id == slide_ids[file], is_of_last_import())
            standing = list(map(dict, session.execute(earlier.order_by(Mark.id)).mappings()))
            if rows != standing and (standing or rows[0]["drawn"].points):
                keys = {"slide_id": slide_ids[file], "import_id": job.id}
                statement = insert(Mark).execution_options(render_nulls=True)
                session.execute(statement, [row | keys for row in rows])


def take_marks_back(session: Session, job: Job) -> None:
    """Those of the import before then stand again."""
    session.execute(delete(Mark).where(Mark.import_id == job.id))


def _meaning(questions: list[Question], name: str | None) -> dict[str, int] | None:
    """By the first question that has such a class."""
    return next(filter(None, (class_columns(question, name) for question in questions)), None)


def _parts(mark: files.Mark) -> Iterator[Row]:
    """A line encloses nothing, so it points at its middle."""
    # Mending an outline can give a collection of collections.
    for part in shapely.get_parts(shapely.get_parts(mark.geometry)):
        rings = shapely.get_rings(part) if part.area else [shapely.point_on_surface(part)]
        corners = [shapely.get_coordinates(ring).tolist() for ring in rings]
        shell, *holes = ([(x, y) for x, y in ring[:-1] or ring] for ring in corners)
        yield _row(shell, mark.name) | {"holes": holes, "from_file_corner": mark.from_file_corner}


def _row(points: Ring, name: str | None) -> Row:
    drawn = Drawn(points=points, label=name and " ".join(name.split()))
    return _UNCLASSED | {"drawn": drawn, "holes": [], "from_file_corner": False}
