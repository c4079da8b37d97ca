"""Points and outlines on a slide, from QuPath's GeoJSON or ASAP's XML."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
from pydantic_core import from_json
from shapely.errors import ShapelyError
from shapely.geometry import shape

from pathal.core.errors import PathalError
from pathal.sources.manifests.files import FileFinder

MAX_BYTES = 2**28


@dataclass(frozen=True)
class Mark:
    """In full-resolution pixels. `name` is its class as the file spells it, if it has one."""

    geometry: shapely.Geometry
    name: str | None


class MarkFiles:
    """A folder with NAME.geojson or NAME.xml for some slides, matched by name as features are."""

    def __init__(self, folder: Path) -> None:
        self.by_name: dict[str, list[Path]] = {}
        for path in sorted(folder.rglob("*")):
            if path.suffix.lower() in _READERS and not path.name.startswith("."):
                name = path.relative_to(folder).with_suffix("").as_posix()
                self.by_name.setdefault(name, []).append(path)
        if not self.by_name:
            raise PathalError(f"{folder} is not a folder with .geojson or .xml files of marks.")
        self._finder = FileFinder(folder, self.by_name)

    def name_for(self, slide_file: str) -> str | None:
        try:
            return self._finder.find(slide_file)
        except PathalError:
            return None


def read_marks(path: Path) -> list[Mark]:
    read, kind = _READERS[path.suffix.lower()]
    try:
        if path.stat().st_size > MAX_BYTES:
            raise PathalError(f"{path.name} is over {MAX_BYTES >> 20} MB. Export annotations only.")
        marks = [mark for mark in read(path.read_bytes()) if not shapely.is_empty(mark.geometry)]
        if not np.isfinite(shapely.get_coordinates([mark.geometry for mark in marks])).all():
            raise ValueError("a coordinate is not a finite number")
        return [Mark(shapely.make_valid(mark.geometry), mark.name) for mark in marks]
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
        yield Mark(geometry, None if group == "None" else group)


_READERS = {".geojson": (_from_geojson, "GeoJSON"), ".xml": (_from_asap, "ASAP's XML")}
