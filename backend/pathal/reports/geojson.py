"""The model's map and people's marks, as QuPath imports them.

QuPath counts full-resolution pixels from the corner of the slide's bounds, as the viewer does.
"""

import colorsys
import stat
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from uuid import UUID

import shapely
from pydantic_core import to_json
from sqlalchemy import select
from stream_zip import ZIP_AUTO, MemberFile, stream_zip

from pathal.core.areas.class_map import LEVELS, ClassMap
from pathal.core.areas.schemas import Areas
from pathal.core.labels import class_name
from pathal.core.patch_classes import patch_classes
from pathal.core.questions import FIRST_KEY
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.listing import matching
from pathal.platform.models.projects import Project
from pathal.study.labelling.mark_schemas import SlideMark
from pathal.study.labelling.marks import standing_marks
from pathal.study.models.labelling import GivenAnswer
from pathal.study.models.marks import Mark
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Slide
from pathal.study.questions.asked import questions_of
from pathal.study.rounds.evidence_file import EvidenceFile
from pathal.study.rounds.maps import MapClasses

Feature = dict[str, object]

_ATTENTION = {"name": "Attention", "color": [255, 128, 0]}
_GREY = [90, 90, 90]


class _Slide(NamedTuple):
    id: UUID
    file: str
    width: int | None
    height: int | None
    row: int | None  # In the round's evidence.
    patch_offset: tuple[int, int] | None
    areas: Areas | None


class Overlays:
    """A project's slides, or one of them. The database is read only here, at the start."""

    def __init__(
        self, session: Session, project: Project, round_: Round | None, slide_id: UUID | None = None
    ) -> None:
        first, *_ = questions = questions_of(project)
        self._schemes = {each.key: each.scheme for each in questions if each.scheme_kind}
        self._mapped = MapClasses(round_) if round_ else None
        self._evidence = EvidenceFile(session.settings, round_) if round_ else None
        self._round = round_.number if round_ else None
        in_round = RoundSlide.round_id == (round_ and round_.id)
        slides = (
            select(Slide.id, Slide.file, Slide.width, Slide.height, RoundSlide.row)
            .add_columns(RoundSlide.patch_offset, RoundSlide.areas)
            .outerjoin(RoundSlide, in_round & (RoundSlide.slide_id == Slide.id))
            .where(Slide.project == project, *matching((Slide.id, slide_id)))
        )
        self._slides = [_Slide._make(row) for row in session.execute(slides.order_by(Slide.file))]
        self._marks = standing_marks(session, project, *matching((Slide.id, slide_id)))
        grades = select(GivenAnswer.reading_id, GivenAnswer.class_id).where(
            GivenAnswer.question_id == first.id,
            GivenAnswer.reading_id.in_(select(Mark.reading_id).filter_by(question_id=first.id)),
        )
        names = {key: own.name for key, own in first.classes_now.items()}
        self._grades = {key: names.get(class_id or 0) for key, class_id in session.execute(grades)}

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
        return [*self._of_model(slide), *map(self._mark, self._marks.get(slide.id, ()))]

    def _of_model(self, slide: _Slide) -> Iterator[Feature]:
        if not (self._evidence and self._mapped and slide.width and slide.height):
            return
        if slide.row is None or not (patches := self._evidence.attended_patches(slide.row)):
            return
        right, down = slide.patch_offset or (0, 0)
        boxes = [(x + right, y + down, size) for (x, y, size), _ in patches]
        highest = max(weight for _, weight in patches)
        measurements: list[dict[str, float]] = [
            {"Attention": round(weight, 8), "Attention / highest": round(weight / highest, 4)}
            for _, weight in patches
        ]
        if (stored := self._evidence.map(slide.row)) is not None:
            names, levels = self._mapped.names, self._mapped.levels(stored)
            titles = [f"Model's probability: {name}" for name in names]
            for own, row in zip(measurements, (levels / LEVELS).round(3).tolist(), strict=True):
                own.update(zip(titles, row, strict=True))
            slide_size = slide.width, slide.height
            areas = self._mapped.areas(slide.areas) or Areas()
            yield from self._outlines(ClassMap(boxes, levels), names, areas, slide_size)
        for (x, y, size), own in zip(boxes, measurements, strict=True):
            left, right = max(x, 0), min(x + size, slide.width)
            top, bottom = max(y, 0), min(y + size, slide.height)
            ring = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
            yield _feature(
                {"type": "Polygon", "coordinates": [ring]},
                objectType="tile",
                classification=_ATTENTION,
                color=[255, round(255 * (1 - own["Attention / highest"])), 0],
                measurements=own | {"Round": self._round},
            )

    def _outlines(
        self, cells: ClassMap, names: list[str], areas: Areas, slide_size: tuple[int, int]
    ) -> Iterator[Feature]:
        """Detections, so that neither QuPath nor an import takes them for a person's marks."""
        sizes = {own.name: own for own in areas.classes}
        for at, name in list(enumerate(names))[1:]:
            if not (parts := cells.outline(at, slide_size)):
                continue
            polygons = [
                [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(part)]
                for part in parts
            ]
            size = sizes.get(name)
            figures = {
                "Model's share of the tissue": size and size.share,
                "Model's area mm^2": size and size.mm2,
                "Model's tumour length mm, all classes": areas.tumour_length_mm,
                "Model's percent pattern 4": areas.percent_pattern_4,
                "Round": self._round,
            }
            yield _feature(
                {"type": "MultiPolygon", "coordinates": polygons},
                objectType="detection",
                classification={"name": f"Model: {name}", "color": _colour(names, name)},
                measurements={key: value for key, value in figures.items() if value is not None},
            )

    def _mark(self, mark: SlideMark) -> Feature:
        """One with no class of its own goes by its reading's label."""
        scheme, name, colour = self._schemes[mark.question], "Marked region", _GREY
        if mark.wrong:
            name = f"Not {mark.label or 'a lesion'}"
        elif mark.label:
            name, colour = mark.label, _colour(patch_classes(scheme), mark.label)
            if mark.question != FIRST_KEY:
                name = f"{mark.question}: {name}"
        elif (mark.source, mark.question) == ("reading", FIRST_KEY) and (
            grade := self._grades.get(mark.source_id)
        ):
            name, colour = class_name(scheme, grade), _colour(scheme.classes, grade)
        return _feature(
            mark.shape().__geo_interface__,
            objectType="annotation",
            classification={"name": name, "color": colour},
            name=": ".join(filter(None, (mark.by or "Imported", mark.note))),
            measurements={mark.source.capitalize(): mark.source_id},
        )


def _colour(names: Sequence[str], name: str) -> list[int]:
    hue = 0.33 + 0.55 * names.index(name) / (len(names) - 1)  # Not attention's.
    return [round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, 0.9, 0.8)]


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
