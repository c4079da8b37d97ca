"""A manifest's other columns, and what they hold."""

from collections import defaultdict

from pydantic import Field
from sqlalchemy import func, select

from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.models.slides import KeptCell

MAX_VALUES = 50


class KeptColumn(Output):
    heading: str
    slides: int
    values: list[str] | None = Field(description=f"Null if there are over {MAX_VALUES}.")


def kept_columns(session: Session, project: Project) -> list[KeptColumn]:
    own = KeptCell.project_id == project.id
    counts = select(KeptCell.heading, func.count(), func.count(KeptCell.value.distinct()))
    found = sorted(session.execute(counts.where(own).group_by(KeptCell.heading)))
    few = [heading for heading, _, different in found if different <= MAX_VALUES]
    cells = select(KeptCell.heading, KeptCell.value).where(own, KeptCell.heading.in_(few))
    values = defaultdict(list)
    for heading, value in sorted(session.execute(cells.distinct())):
        values[heading].append(value)
    return [KeptColumn(heading=name, slides=n, values=values.get(name)) for name, n, _ in found]
