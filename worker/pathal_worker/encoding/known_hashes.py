"""Remembering files' content hashes, so that a second look does not read gigabytes again."""

import time
from dataclasses import replace
from pathlib import Path

from pathal.core.slide_facts import SlideOutcome
from pathal.sources.imaging.formats import content_hash, slide_files
from pathal_worker.encoding.store import NO_FEATURES, FeatureStore, make_key

# A smaller file is hashed as quickly as its hash would be written.
MIN_BYTES = 2**23
# File systems' clocks are coarse: a file this fresh could change again and keep its dates.
SETTLED_SECONDS = 5


class KnownHashes:
    """Each is an entry of the store, with facts and no features, so an erasure finds it."""

    def __init__(self, store: FeatureStore) -> None:
        self._store = store
        self._new: dict[tuple[Path, str], str] = {}

    def of(self, path: Path) -> str:
        key = _state_key(path)
        if key and (facts := self._store.facts(key)):
            return facts.content_hash
        content = content_hash(path)
        if key and key == _state_key(path):
            self._new[path, content] = key
        return content

    def keep(self, outcome: SlideOutcome) -> None:
        facts = outcome.facts
        if facts and (key := self._new.pop((outcome.request.path, facts.content_hash), None)):
            self._store.write(key, NO_FEATURES, replace(facts, patches=[]))


def _state_key(path: Path) -> str | None:
    """Changes with any write. A copy can keep a file's `mtime`, but no program sets `ctime`."""
    stats = {str(file.absolute()): file.stat() for file in slide_files(path)}
    changed = max(stat.st_ctime for stat in stats.values())
    size = sum(stat.st_size for stat in stats.values())
    if size < MIN_BYTES or changed > time.time() - SETTLED_SECONDS:
        return None
    states = {
        name: (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()
    }
    return make_key("content hash", states)
