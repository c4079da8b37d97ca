"""Find the slide that a manifest's row means."""

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from pathal.core.errors import NotFoundError, PathalError
from pathal.sources.imaging.formats import find_slides
from pathal.sources.manifests.matching import FEATURE_SUFFIXES, NameIndex, tidy_path


class FileFinder:
    """Matches rows to the slides under `folder`, or only to `names` if given."""

    def __init__(self, folder: Path, names: Collection[str] | None = None) -> None:
        self.folder = folder
        self._names = None if names is None else dict.fromkeys(names)

    def list_all(self) -> list[str]:
        if self._names is not None:
            return list(self._names)
        return [self._relative(path) for path in find_slides(self.folder)]

    def find(self, written: str) -> str:
        """Return the one slide that fits: its path relative to the folder, or its name."""
        path = self.folder / tidy_path(written)
        # Unlike Path.is_file, this is false for a name that the system cannot even hold.
        if self._names is None and os.path.isfile(path):  # noqa: PTH113
            return self._relative(path)
        # STAMP's slide table names each slide by its file of features.
        any_extension = self._names is not None or path.suffix.lower() in FEATURE_SUFFIXES
        _, matches = self._index.search(written, any_extension=any_extension)
        if not matches:
            raise NotFoundError(f"No such slide under {self.folder}. {self._advice(path.name)}")
        if len(matches) > 1:
            raise PathalError(
                f"This name fits {len(matches)} slides, such as {matches[0]} and {matches[1]}. "
                "Write its folder and extension too."
            )
        return matches[0]

    def _advice(self, name: str) -> str:
        """A slide of that name in another folder may be another slide, so a person must decide."""
        _, namesakes = self._index.search(name, any_extension=False)
        if not namesakes:
            return "Check the name and the folder."
        return f"If {namesakes[0]} is meant, write that, or leave the folders out."

    def _relative(self, path: Path) -> str:
        if not path.is_relative_to(self.folder):
            path = path.parent.resolve() / path.name
        return os.path.relpath(path, self.folder).replace(os.sep, "/")

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.list_all())
