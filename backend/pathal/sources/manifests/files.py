"""Find the slide that a manifest's row means."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from pathal.core.errors import PathalError
from pathal.sources.imaging.formats import find_slides


class FileFinder:
    """Matches rows to the slides under `folder`, or to `names` of stored features if given.

    A row may leave out the extension or leading folders, add leading folders (a path from
    another computer), and use backslashes or other letter case. It must fit one slide only.
    """

    def __init__(self, folder: Path, names: Collection[str] | None = None) -> None:
        self.folder = folder
        self._names = None if names is None else dict.fromkeys(names)

    def list_all(self) -> list[str]:
        if self._names is not None:
            return list(self._names)
        return [self._relative(path) for path in find_slides(self.folder)]

    def find(self, written: str) -> str:
        """Return the slide's path relative to the folder, or its name among `names`."""
        path = posixpath.normpath(written.strip('"').replace("\\", "/"))
        if self._names is None:
            # Unlike Path.is_file, this is false for a name that the system cannot even hold.
            if os.path.isfile(self.folder / path):  # noqa: PTH113
                return self._relative(self.folder / path)
            matches = self._search(path)
        elif written in self._names:
            return written
        else:
            matches = self._search(path) or self._search(_stems(path)[-1])
        if not matches:
            raise PathalError(
                f"No such slide under {self.folder}. Check the name and the folder."
                if self._names is None
                else "The stored features have no slide of this name."
            )
        if len(matches) > 1:
            raise PathalError(
                f"This name fits {len(matches)} slides, such as {matches[0]} and {matches[1]}. "
                "Write its folder and extension too."
            )
        return matches[0]

    def _relative(self, path: Path) -> str:
        if not path.is_relative_to(self.folder):
            path = path.parent.resolve() / path.name
        return os.path.relpath(path, self.folder).replace(os.sep, "/")

    def _search(self, path: str) -> list[str]:
        whole_paths, endings = self._index
        key = _key(path)
        if matches := whole_paths.get(key) or endings.get(key):
            return matches
        # Only whole paths may match here: batch2/a.svs must never find batch1/a.svs.
        return next((whole_paths[end] for end in _endings(key) if end in whole_paths), [])

    @cached_property
    def _index(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        whole_paths, endings = defaultdict(list), defaultdict(list)
        for file in self.list_all():
            for spelling in _spellings(_key(file)):
                whole_paths[spelling].append(file)
                for ending in _endings(spelling):
                    endings[ending].append(file)
        return whole_paths, endings


def _key(path: str) -> str:
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()


def _stems(path: str) -> list[str]:
    """The path without its extension; `a.ome.tif` is both `a.ome` and `a`."""
    stem, extension = posixpath.splitext(path)
    # In `S24.0117` the dot is part of the name.
    if not extension[1:2].isalpha():
        return [path]
    return [stem, stem[:-4]] if stem.casefold().endswith(".ome") else [stem]


def _spellings(key: str) -> Iterable[str]:
    series_folder = [posixpath.dirname(key)] if key.endswith(".dcm") else []
    return {key, *_stems(key), *series_folder}


def _endings(path: str) -> Iterator[str]:
    """`a/b/c` ends in `b/c` and in `c`."""
    while "/" in path:
        path = path.partition("/")[2]
        yield path
