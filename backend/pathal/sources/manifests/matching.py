"""Telling which names mean the same slide: in a manifest, on disk, and of features or marks."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from pathal.sources.imaging.formats import SLIDE_SUFFIXES

FEATURE_SUFFIXES = {".h5", ".hdf5", ".npy", ".pt"}
_KNOWN_SUFFIXES = SLIDE_SUFFIXES | FEATURE_SUFFIXES | {".jp2", ".zarr"}
# In `S24.0117` the dot is part of the name.
_ANY_EXTENSION = re.compile(r"(\.ome)?\.[a-z][a-z0-9]{0,7}$")
# The GDC adds a UUID to a slide's barcode, and extractors add a word to a slide's name.
_UUID = re.compile(r"(?<=[^/])\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
_ADDED_WORD = re.compile(r"(?<=[^/])[_. -](features?|feats|embeddings?|patches|annotations?)$")


class NameIndex:
    """A name may lack its extension or leading folders, have more of those folders (a path from
    another computer), and use backslashes or other letter case.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._plain, self._shortened = _Paths(), _Paths()
        for name in names:
            key = _key(name)
            stems = _stems(key)
            series_folder = [posixpath.dirname(key)] if key.endswith(".dcm") else []
            self._plain.add(name, {key, *stems, *series_folder})
            bare = _ADDED_WORD.sub("", stems[-1])
            self._shortened.add(name, {bare, _UUID.sub("", bare)} - {*stems})

    def search(self, written: str, *, any_extension: bool) -> tuple[int, list[str]]:
        """The names that fit best, after how many stricter ways found none."""
        key = _key(written)
        stem = _ANY_EXTENSION.sub("", key)
        keys = [key, *_stems(key), stem] if any_extension else [key]
        ways = [
            [(self._plain, each) for each in keys],
            [(self._shortened, stem)],
            # Never against the shortened names: two UUIDs are two scans.
            [(self._plain, _UUID.sub("", stem))] if any_extension else [],
        ]
        for looseness, tries in enumerate(ways):
            for paths, each in tries:
                if found := paths.search(each):
                    return looseness, found
        return len(ways), []


@dataclass
class Matching:
    names: dict[str, str] = field(default_factory=dict)  # By slide. No two slides share a name.
    problems: dict[str, str] = field(default_factory=dict)  # By slide: why it cannot be told.
    spare: list[str] = field(default_factory=list)  # The names that fit no slide.


def match_to_slides(names: Collection[str], slides: Iterable[str], what: str) -> Matching:
    """Give each slide the one name of `what`, such as "features", that is its own.

    A slide that no name fits is in neither `names` nor `problems`.
    """
    index, exact, matching = NameIndex(names), set(names), Matching()
    claims: dict[str, list[tuple[int, str]]] = defaultdict(list)
    fitted: set[str] = set()
    for slide in dict.fromkeys(slides):
        looseness, found = (
            (0, [slide]) if slide in exact else index.search(slide, any_extension=True)
        )
        fitted.update(found)
        if len(found) > 1:
            matching.problems[slide] = (
                f"The {what} '{found[0]}' and '{found[1]}' both fit this slide. Keep one of them."
            )
        elif found:
            claims[found[0]].append((looseness, slide))
    for name, claimants in claims.items():
        closest = min(claimants)[0]
        owners = [slide for looseness, slide in claimants if looseness == closest]
        if len(owners) == 1:
            matching.names[owners[0]] = name
        else:
            problem = f"The {what} '{name}' fit several slides. Give the slides different names."
            matching.problems |= dict.fromkeys(owners, problem)
    matching.spare = [name for name in names if name not in fitted]
    return matching


def tidy_path(written: str) -> str:
    return posixpath.normpath(written.strip('"').replace("\\", "/"))


class _Paths:
    def __init__(self) -> None:
        self._whole: dict[str, dict[str, None]] = defaultdict(dict)
        self._endings: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, name: str, spellings: Iterable[str]) -> None:
        for spelling in spellings:
            self._whole[spelling][name] = None
            for ending in _endings(spelling):
                self._endings[ending][name] = None

    def search(self, key: str) -> list[str]:
        if found := self._whole.get(key) or self._endings.get(key):
            return list(found)
        # Only whole paths may match here: batch2/a.svs must never find batch1/a.svs.
        return next((list(self._whole[end]) for end in _endings(key) if end in self._whole), [])


def _key(path: str) -> str:
    return unicodedata.normalize("NFC", tidy_path(path)).casefold()


def _stems(key: str) -> list[str]:
    """Without its extension; `a.ome.tif` is both `a.ome` and `a`."""
    stem, extension = posixpath.splitext(key)
    if extension not in _KNOWN_SUFFIXES:
        stem = key
    return [stem, stem.removesuffix(".ome")]


def _endings(path: str) -> Iterator[str]:
    """`a/b/c` ends in `b/c` and in `c`."""
    while "/" in path:
        path = path.partition("/")[2]
        yield path
