from typing import Literal

import numpy as np
import shapely
from pydantic import Field, field_validator
from shapely.geometry.base import BaseGeometry

from pathal.core.schemas import Input, Line, Output
from pathal.study.models.marks import Drawn, Ring

MAX_MARKS = 200
MAX_CORNERS = 2000

# QuPath rounds to hundredths and stores float32. Both keep quarter pixels exactly, up to here.
_GRID = 0.25
_FARTHEST = 2**22


class NewMark(Drawn):
    points: Ring = Field(min_length=1, max_length=MAX_CORNERS)

    @field_validator("points")
    @classmethod
    def _is_no_line(cls, points: Ring) -> Ring:
        if len(points) == 2:
            raise ValueError("give one point, or three or more corners")
        return points


class Region(Input):
    """An outline in the viewer's full-resolution pixels."""

    points: Ring = Field(min_length=3, max_length=MAX_CORNERS)
    note: Line | None = None


def as_stored(*given: NewMark | Region) -> list[Drawn]:
    return [Drawn(**dict(each)) for each in given]


class SlideMark(Output):
    """A mark that stands, with its class as that is called today."""

    points: Ring
    holes: list[Ring]
    question: str
    label: str | None
    wrong: bool
    note: str | None
    source: Literal["reading", "verdict", "import"]
    source_id: int = Field(description="The reading's, the verdict's or the import's.")
    by: str | None = Field(description="Null for an import.")

    def shape(self) -> BaseGeometry:
        """All that a lasso encloses. QuPath refuses a whole file for one that crosses itself."""
        shell, *holes = (
            (np.clip(ring, -_FARTHEST, _FARTHEST) / _GRID).round() * _GRID
            for ring in (self.points, *self.holes)
        )
        if len(shell) == 1:
            return shapely.Point(shell[0])
        if (drawn := shapely.Polygon(shell, holes)).is_valid:
            return drawn
        enclosed = shapely.make_valid(drawn, method="structure", keep_collapsed=False)
        # What encloses nothing still says where the reader pointed.
        return shapely.set_precision(enclosed, _GRID) or shapely.MultiPoint(shell)
