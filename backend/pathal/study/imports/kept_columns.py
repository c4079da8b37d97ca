"""A manifest's other columns, which are kept as text to filter and to score by."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import delete, insert, select, tuple_

from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.sources.manifests.tables import heading_key
from pathal.study.models.slides import KeptCell


class KeptColumns:
    def __init__(self, session: Session, project: Project) -> None:
        self._session, self._project = session, project
        known = select(KeptCell.heading).filter_by(project_id=project.id).distinct()
        self._known = {heading_key(each): each for each in session.scalars(known)}
        self._stored: dict[str, dict[UUID, str]] = {}
        self.edits: dict[tuple[UUID, str], str | None] = {}

    def known_as(self, heading: str) -> str | None:
        """`Tumour Stage` and `tumour_stage` are one column, spelt as it first was."""
        return self._known.get(heading_key(heading))

    def put(self, slide_id: UUID, heading: str, value: str | None) -> str | None:
        """Returns the value that was stored."""
        if heading not in self._stored:
            cells = select(KeptCell.slide_id, KeptCell.value)
            cells = cells.filter_by(project_id=self._project.id, heading=heading)
            self._stored[heading] = {
                row.slide_id: row.value for row in self._session.execute(cells)
            }
        if (before := self._stored[heading].get(slide_id)) != value:
            self.edits[slide_id, heading] = value
        return before

    def drop(self, slide_ids: Collection[UUID], headings: Collection[str]) -> None:
        for heading in headings:
            for slide_id in slide_ids:
                self.put(slide_id, heading, None)

    def write(self) -> None:
        replaced = [key for key in self.edits if key[0] in self._stored[key[1]]]
        for part in in_parts(replaced):
            cells = tuple_(KeptCell.slide_id, KeptCell.heading).in_(part)
            self._session.execute(delete(KeptCell).where(cells))
        rows = [
            {"project_id": self._project.id, "slide_id": slide_id, "heading": name, "value": value}
            for (slide_id, name), value in self.edits.items()
            if value is not None
        ]
        if rows:
            self._session.connection().execute(insert(KeptCell), rows)
