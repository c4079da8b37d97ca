"""Which files are slides, and which files make up one slide. Nothing here decodes pixels."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from pathal.core.errors import PathalError
from pathal.sources.imaging.slide import UnreadableSlideError

SCANNER_SUFFIXES = frozenset(
    {".avs", ".bif", ".czi", ".dcm", ".mrxs", ".ndpi", ".scn", ".svs", ".svslide", ".vms", ".vmu"}
)
IMAGE_SUFFIXES = frozenset(
    {".bmp", ".btf", ".jpeg", ".jpg", ".png", ".qptiff", ".tif", ".tiff", ".webp"}
)
# Found so that importing them gives a message, where passing over them would give none.
UNSUPPORTED_SUFFIXES = frozenset({".isyntax", ".kfb", ".sdpc", ".vsi"})
SLIDE_SUFFIXES = SCANNER_SUFFIXES | IMAGE_SUFFIXES | UNSUPPORTED_SUFFIXES
DICOM_SERIES_TAG = 0x0020_000E
HAMAMATSU_INDEX_SUFFIXES = (".vms", ".vmu")


def find_slides(folder: Path) -> list[Path]:
    """Every slide under the folder, sorted. A slide made of several files is listed once."""
    if not folder.is_dir():
        raise PathalError(f"{folder} is not a folder. Name the folder that holds the slides.")

    def refuse(error: OSError) -> None:
        raise PathalError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions.")

    slides: list[Path] = []
    visited: set[Path] = set()
    for name, subfolders, file_names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(name)
        if here.resolve() in visited or "Slidedat.ini" in file_names:
            subfolders.clear()
            continue
        visited.add(here.resolve())
        subfolders[:] = sorted(filter(_is_visible, subfolders))
        paths = (here / file_name for file_name in sorted(filter(_is_visible, file_names)))
        slides += _one_path_a_slide(
            path for path in paths if path.suffix.lower() in SLIDE_SUFFIXES or _dicom_series(path)
        )
    return sorted(slides)


def slide_files(path: Path) -> list[Path]:
    """The path itself, then the other files that hold the slide's pixels."""
    suffix = path.suffix.lower()
    parts: Iterable[Path] = ()
    if suffix == ".mrxs":
        parts = (p for p in path.with_suffix("").glob("*") if p.suffix.lower() in (".dat", ".ini"))
    elif suffix in HAMAMATSU_INDEX_SUFFIXES:
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
        values = {line.partition("=")[2].strip() for line in lines}
        parts = (other for other in path.parent.iterdir() if other.name in values)
    elif series := _dicom_series(path):
        parts = (other for other in path.parent.iterdir() if _dicom_series(other) == series)
    return [path, *sorted(p for p in parts if p != path and _is_visible(p.name) and p.is_file())]


def file_signature(path: Path) -> str:
    """Changes when any of the slide's files does, without reading them. Empty if it is missing."""
    try:
        stats = [file.stat() for file in slide_files(path)]
    except OSError:
        return ""
    stamps = sorted((stat.st_size, int(stat.st_mtime)) for stat in stats)
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:32]


def content_hash(path: Path) -> str:
    """The SHA-256 of the file; for several files, of their sorted hashes. Names play no part."""
    digests = sorted(map(file_hash, slide_files(path)))
    return (
        digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
    )


def file_hash(path: Path) -> str:
    if path.is_fifo() or path.is_char_device():  # reading one might never end
        raise UnreadableSlideError("This is a pipe or a device. Name a file.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_visible(name: str) -> bool:
    # macOS and NAS boxes leave look-alikes beside the slides: "._slide.svs", "@eaDir".
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir")


def _one_path_a_slide(paths: Iterable[Path]) -> list[Path]:
    """Of one folder's files, those that stand for a slide: the first of each DICOM series."""
    slides: dict[Path | str, Path] = {}
    parts: set[Path] = set()
    for path in paths:
        slides.setdefault(_dicom_series(path) or path, path)
        if path.suffix.lower() in HAMAMATSU_INDEX_SUFFIXES and os.access(path, os.R_OK):
            parts.update(slide_files(path)[1:])
    return [path for path in slides.values() if path not in parts]


def _dicom_series(path: Path) -> str | None:
    # Archives export DICOM files without an extension, or named by an identifier such as 1.2.840.
    if re.fullmatch(r"(\.dcm|\.\d+)?", path.suffix.lower()) and path.is_file():
        return _read_dicom_series(path, path.stat().st_mtime_ns)
    return None


@lru_cache(maxsize=100_000)
def _read_dicom_series(path: Path, _modified: int) -> str | None:
    from pydicom.filereader import read_partial  # Slow to import, and most cohorts have no DICOM.

    try:
        with path.open("rb") as file:  # What follows can list a hundred thousand tiles.
            header = read_partial(file, lambda tag, *_: tag > DICOM_SERIES_TAG)
        return str(header.SeriesInstanceUID)
    except Exception:  # noqa: BLE001  (a damaged file stands alone, and gets its message on import)
        return None
