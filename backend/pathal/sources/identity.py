"""A slide is known by its content. Its size spares most files from being read to tell."""

import hashlib
import posixpath
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pathal.sources.imaging.formats import content_hash, slide_files
from pathal.sources.imaging.slide import UnreadableSlideError

_NO_IMAGE = ".no-image"


@dataclass(frozen=True)
class SlideFile:
    """Each fact is None for a file that cannot be read."""

    path: Path

    @cached_property
    def size_bytes(self) -> int | None:
        with suppress(OSError):
            return sum(file.stat().st_size for file in slide_files(self.path))
        return None

    @cached_property
    def content_hash(self) -> str | None:
        with suppress(OSError, UnreadableSlideError):
            return content_hash(self.path)
        return None


def digest_of(name: object) -> str:
    """Lets a name be recognised again without being kept."""
    return hashlib.sha256(str(name).casefold().encode(errors="backslashreplace")).hexdigest()


def bare_name(file: str) -> str:
    """Without folders and extension, as manifests and feature files often give it."""
    name = posixpath.basename(file.replace("\\", "/")).casefold()
    stem, extension = posixpath.splitext(name)
    return stem.removesuffix(".ome") if extension[1:2].isalpha() else name


def stand_in_path(folder: Path, name: str) -> Path:
    """For a slide that has only features. Whatever its name, no file of the lab's lies there."""
    return folder.joinpath(_NO_IMAGE, *(part for part in name.split("/") if part.strip(".")))


def is_stand_in(path: str) -> bool:
    return _NO_IMAGE in Path(path).parts
