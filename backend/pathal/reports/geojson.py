"""Attention and marked regions as QuPath imports them.

QuPath counts full-resolution pixels from the corner of the slide's bounds, as the viewer does.
"""

import colorsys
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from uuid import UUID

import numpy as np
import shapely
from pydantic_core import to_json
from shapely.geometry.base import BaseGeometry
from sqlalchemy import String, cast, select
from stream_zip import ZIP_AUTO, MemberFile, stream_zip

from pathal.core.labels import class_name
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.listing import matching
from pathal.platform.models.projects import Project
from pathal.study.labelling.listings import ReadingFilter, readings_table
from pathal.study.labelling.schemas import ReadingRow
from pathal.study.models.labelling import Reading
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Slide
from pathal.study.questions.asked import (
    first_question,
)
from pathal.study.rounds.evidence_file import EvidenceFile

Feature = dict[str, object]

_ATTENTION = {"name": "Attention", "color": [255, 128, 0]}
_UNGRADED = {"name": "Marked region", "color": [90, 90, 90]}

# QuPath rounds to hundredths and stores float32. Both keep quarter pixels exactly, up to here.
_GRID = 0.25
_FARTHEST = 2**22


class _Slide(NamedTuple):
    id: UUID
    file: str
    width: int | None
    height: int | None
    row: int | None  # In the round's evidence.
    patch_offset: tuple[int, int] | None


class Overlays:
    """A project's slides, or one of them. The database is read only here, at the start."""

    def __init__(
        self, session: Session, project: Project, round_: Round | None, slide_id: UUID | None = None
    ) -> None:
        self._scheme = first_question(project).scheme
        self._evidence = EvidenceFile(session.settings, round_) if round_ else None
        self._round = round_.number if round_ else None
        in_round = RoundSlide.round_id == (round_ and round_.id)
        slides = (
            select(Slide.id, Slide.file, Slide.width, Slide.height, RoundSlide.row)
            .add_columns(RoundSlide.patch_offset)
            .outerjoin(RoundSlide, in_round & (RoundSlide.slide_id == Slide.id))
            .where(Slide.project == project, *matching((Slide.id, slide_id)))
        )
        self._slides = [_Slide._make(row) for row in session.execute(slides.order_by(Slide.file))]
        standing = readings_table(project, ReadingFilter(slide_id=slide_id, superseded=False))
        marked = standing.query.where(cast(Reading.regions, String) != "[]")
        self._readings = defaultdict(list)
        for row in session.execute(marked):
            self._readings[row.slide_id].append(ReadingRow.model_validate(row))

    def only(self) -> bytes:
        [slide] = self._slides
        return _collection(self._features(slide))

    def zipped(self) -> Iterator[bytes]:
        yield from stream_zip(self._members())

    def _members(self) -> Iterator[MemberFile]:
        names, made = set[str](), now()
        for slide in self._slides:
            if features := self._features(slide):
                content = _collection(features)
                method = ZIP_AUTO(len(content), level=1)
                yield _member_name(slide, names), made, stat.S_IFREG | 0o644, method, [content]

    def _features(self, slide: _Slide) -> list[Feature]:
        readings = self._readings.get(slide.id, [])
        return [*self._tiles(slide), *(each for one in readings for each in self._regions(one))]

    def _tiles(self, slide: _Slide) -> Iterator[Feature]:
        if self._evidence is None or slide.row is None or not (slide.width and slide.height):
            return
        patches = self._evidence.attended_patches(slide.row)
        highest = max((weight for _, weight in patches), default=1)
        offset_x, offset_y = slide.patch_offset or (0, 0)
        for (x, y, size), weight in patches:
            x, y = x + offset_x, y + offset_y
            left, right = max(x, 0), min(x + size, slide.width)
            top, bottom = max(y, 0), min(y + size, slide.height)
            share = weight / highest
            ring = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
            yield _feature(
                {"type": "Polygon", "coordinates": [ring]},
                objectType="tile",
                classification=_ATTENTION,
                color=[255, round(255 * (1 - share)), 0],
                measurements={
                    "Attention": round(weight, 8),
                    "Attention / highest": round(share, 4),
                    "Round": self._round,
                },
            )

    def _regions(self, reading: ReadingRow) -> Iterator[Feature]:
        classification = _UNGRADED
        if reading.label is not None:
            place = self._scheme.parse(reading.label).index / (len(self._scheme.classes) - 1)
            colour = colorsys.hsv_to_rgb(0.33 + 0.55 * place, 0.9, 0.8)  # Not attention's hues.
            classification = {
                "name": class_name(self._scheme, reading.label),
                "color": [round(255 * channel) for channel in colour],
            }
        for region in reading.regions:
            yield _feature(
                _valid_shape(region.points).__geo_interface__,
                objectType="annotation",
                classification=classification,
                name=": ".join(filter(None, (reading.reader, region.note))),
                measurements={"Reading": reading.id},
            )


def _valid_shape(points: Sequence[tuple[float, float]]) -> BaseGeometry:
    """All that a lasso encloses. QuPath refuses a whole file for one that crosses itself."""
    on_grid = (np.clip(points, -_FARTHEST, _FARTHEST) / _GRID).round() * _GRID
    drawn = shapely.Polygon(on_grid)
    if drawn.is_valid:
        return drawn
    enclosed = shapely.make_valid(drawn, method="structure", keep_collapsed=False)
    # What encloses nothing still says where the reader pointed.
    return shapely.set_precision(enclosed, _GRID) or shapely.MultiPoint(on_grid)


def _feature(geometry: object, **properties: object) -> Feature:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _collection(features: list[Feature]) -> bytes:
    return to_json({"type": "FeatureCollection", "features": features})


def _member_name(slide: _Slide, taken: set[str]) -> str:
    """The slide's own name, kept inside the folder that the archive is unpacked in."""
    parts = PurePosixPath(slide.file.replace("\\", "_").lstrip("/")).parts
    name = "/".join(part for part in parts if part != "..")
    if name.casefold() in taken:
        name = f"{name}.{slide.id}"
    taken.add(name.casefold())
    return f"{name}.geojson"
