"""Points and outlines on a slide, from QuPath's GeoJSON or ASAP's XML."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
from pydantic_core import from_json
from shapely.errors import ShapelyError
from shapely.geometry import shape

from pathal.core.errors import PathalError
from pathal.core.progress import Progress, no_progress
from pathal.sources.manifests.matching import match_to_slides

MAX_BYTES = 2**28


@dataclass(frozen=True)
class Mark:
    """In full-resolution pixels. `name` is its class as the file spells it, if it has one."""

    geometry: shapely.Geometry
    name: str | None
    from_file_corner: bool = False  # As ASAP counts. QuPath starts at the slide's bounds.


@dataclass
class FoundMarks:
    """Both mappings are by a slide's file. A file that holds no marks gives an empty list."""

    marks: dict[str, list[Mark]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class MarkFiles:
    """A folder with NAME.geojson or NAME.xml for some slides, matched by name as features are."""

    def __init__(self, folder: Path, may_read: Callable[[Path], bool] = lambda _: True) -> None:
        self._by_name: dict[str, list[Path]] = {}
        for path in sorted(folder.rglob("*")):
            if path.suffix.lower() in _READERS and not path.name.startswith(".") and may_read(path):
                name = path.relative_to(folder).with_suffix("").as_posix()
                self._by_name.setdefault(name, []).append(path)
        if not self._by_name:
            raise PathalError(f"{folder} is not a folder with .geojson or .xml files of marks.")

    def read(
        self,
        slides: Iterable[str],
        is_known: Callable[[str | None], object],
        classes: Sequence[str],
        progress: Progress = no_progress,
    ) -> FoundMarks:
        """Without the marks whose class is not known. `classes` are to tell the user of."""
        matching = match_to_slides(self._by_name, slides, "marks")
        found, unknown = FoundMarks(problems=matching.problems), dict[str | None, None]()
        is_known = cache(is_known)
        for done, (slide, name) in enumerate(matching.names.items()):
            progress("Reading the marks", done / len(matching.names))
            try:
                marks = [mark for path in self._by_name[name] for mark in read_marks(path)]
            except PathalError as error:
                found.problems[slide] = str(error)
                continue
            unknown |= {mark.name: None for mark in marks if not is_known(mark.name)}
            if (known := [mark for mark in marks if is_known(mark.name)]) or not marks:
                found.marks[slide] = known
        if matching.spare:
            found.notes.append(
                f"Files of marks that fit none of the slides: {len(matching.spare):,}."
            )
        if some := ", ".join(map(repr, list(unknown)[:5])):
            found.notes.append(
                f"Marks of an unknown class are left out: {some}. "
                f"The classes are {', '.join(classes)}."
            )
        return found


def read_marks(path: Path) -> list[Mark]:
    read, kind = _READERS[path.suffix.lower()]
    try:
        if path.stat().st_size > MAX_BYTES:
            raise PathalError(f"{path.name} is over {MAX_BYTES >> 20} MB. Export annotations only.")
        marks = [mark for mark in read(path.read_bytes()) if not shapely.is_empty(mark.geometry)]
        if not np.isfinite(shapely.get_coordinates([mark.geometry for mark in marks])).all():
            raise ValueError("a coordinate is not a finite number")
        return [replace(mark, geometry=shapely.make_valid(mark.geometry)) for mark in marks]
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        SyntaxError,
        ShapelyError,
    ) as error:
        raise PathalError(
            f"{path.name} cannot be read as {kind} ({error}). Export it again, or remove it."
        ) from error


def _from_geojson(content: bytes) -> Iterator[Mark]:
    """QuPath writes a collection, a list of features or one feature."""
    found: Any = from_json(content.decode("utf-8-sig"))
    for feature in found if isinstance(found, list) else found.get("features", [found]):
        properties = feature.get("properties") or {}
        # Cells and tiles are a program's findings, such as this one's attention.
        if properties.get("objectType", "annotation") == "annotation" and feature["geometry"]:
            named = properties.get("classification")
            if isinstance(named, dict):
                named = named.get("name") or ": ".join(named.get("names", []))
            yield Mark(shape(feature["geometry"]), str(named) if named else None)


def _from_asap(content: bytes) -> Iterator[Mark]:
    """An annotation's class is its group."""
    root = ElementTree.fromstring(content)  # Expat fetches nothing, and limits entities' growth.
    if root.tag != "ASAP_Annotations":
        raise ValueError(f"it begins with <{root.tag}>")
    for annotation in root.iter("Annotation"):
        places = [
            # ASAP writes numbers as its computer's language does.
            [float(corner.attrib[axis].replace(",", ".")) for axis in "XY"]
            for corner in annotation.iter("Coordinate")
        ]
        is_outline = len(places) > 2 and annotation.get("Type") not in ("Dot", "PointSet")
        geometry = shapely.Polygon(places) if is_outline else shapely.MultiPoint(places)
        group = annotation.get("PartOfGroup", "None")
        yield Mark(geometry, None if group == "None" else group, from_file_corner=True)


_READERS = {".geojson": (_from_geojson, "GeoJSON"), ".xml": (_from_asap, "ASAP's XML")}
MARK_SUFFIXES = tuple(_READERS)
