"""From files to stored features."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from pathal.encoders.spec import EncodingSpec
from pathal.imaging.formats import content_hash
from pathal.imaging.opening import explaining_failures
from pathal.imaging.slide import Pixels, UnreadableSlideError
from pathal_worker.cores import CORES
from pathal_worker.encoding.encoder import WAITING_BYTES, warm_encoder
from pathal_worker.encoding.networks import weights_identity
from pathal_worker.encoding.store import Features, FeatureStore, make_key
from pathal_worker.tissue.facts import Finding, SlideFacts, SlideRequest
from pathal_worker.tissue.isolation import IsolatedReader, ReaderPool
from pathal_worker.tissue.survey import Survey, patches_per_read

__all__ = [
    "Finding",
    "SlideFacts",
    "SlideOutcome",
    "SlideRequest",
    "examine_slides",
    "process_slides",
]

# Files that are flushed at the same time share one wait for the disk.
WRITING_THREADS = 8
# Each is a process, with up to two slides' pixels waiting for the encoder.
MAX_READERS = 8
# Stored for a slide that is kept out, so that an erasure finds its picture by its facts.
_NO_FEATURES: Features = np.empty((0, 0), np.float16)


@dataclass(frozen=True)
class SlideOutcome:
    request: SlideRequest
    facts: SlideFacts | None  # None: the file could not be read
    feature_key: str | None  # None: the slide is unusable
    problem: str | None  # then the cause and the remedy
    picture: str | None  # under the store's root: a JPEG of the tissue and the chosen patches


@dataclass(frozen=True)
class _Unencoded:
    request: SlideRequest
    key: str
    survey: Survey


_readers = ReaderPool(min(CORES, MAX_READERS))


def process_slides(
    requests: Sequence[SlideRequest], spec: EncodingSpec, store: FeatureStore
) -> Iterator[SlideOutcome]:
    """One outcome for each request, in order. What the store already has is not done again.

    A bad file is an outcome. An encoder that cannot be loaded, or a full disk, raises PathalError.
    """
    settings = spec.model_dump() | {"encoder": weights_identity(spec.encoder)}
    waiting: list[SlideOutcome | _Unencoded] = []
    waiting_bytes = 0
    for item in _readers.map(partial(_look_at, spec, settings, store), requests):
        waiting.append(item)
        waiting_bytes += item.survey.pixels.nbytes if isinstance(item, _Unencoded) else 0
        if not 0 < waiting_bytes < WAITING_BYTES:
            yield from _finish(waiting, spec, store)
            waiting, waiting_bytes = [], 0
    yield from _finish(waiting, spec, store)


def examine_slides(requests: Sequence[SlideRequest]) -> Iterator[SlideOutcome]:
    """Only each file's facts, or why it is unreadable: for slides whose features are imported."""
    return _readers.map(_examine, requests)


def _examine(reader: IsolatedReader, request: SlideRequest) -> SlideOutcome:
    try:
        survey = reader.survey(request, None, _content_hash(request))
    except UnreadableSlideError as error:
        return _unreadable(request, error)
    return SlideOutcome(request, survey.facts, None, None, None)


def _content_hash(request: SlideRequest) -> str:
    with explaining_failures(request.path):
        return content_hash(request.path)


def _look_at(
    spec: EncodingSpec,
    settings: object,
    store: FeatureStore,
    reader: IsolatedReader,
    request: SlideRequest,
) -> SlideOutcome | _Unencoded:
    """Runs ahead, and so writes nothing: the job may be cancelled before this slide's turn."""
    try:
        content = _content_hash(request)
        key = make_key(content, settings, *request.key_parts)
        if facts := store.facts(key):
            return _outcome(request, facts, key, store)
        return _Unencoded(request, key, reader.survey(request, spec, content))
    except UnreadableSlideError as error:
        return _unreadable(request, error)


def _finish(
    waiting: list[SlideOutcome | _Unencoded], spec: EncodingSpec, store: FeatureStore
) -> list[SlideOutcome]:
    unencoded = [item for item in waiting if isinstance(item, _Unencoded)]
    features = _encode_together([item for item in unencoded if item.survey.facts.patches], spec)
    outcomes, writes = [], []
    with ThreadPoolExecutor(WRITING_THREADS) as writers:
        for item in waiting:
            if isinstance(item, SlideOutcome):
                outcomes.append(item)
                continue
            facts = item.survey.facts
            try:
                bag = np.concatenate(
                    [features.get(item.key, _NO_FEATURES), *_encode_unread(item, spec)]
                )
            except UnreadableSlideError as error:
                outcomes.append(_unreadable(item.request, error))
                continue
            # Before the features, whose presence says that the slide is done.
            if item.survey.picture:
                store.write_picture(item.key, item.survey.picture)
            writes.append(writers.submit(store.write, item.key, bag, facts))
            outcomes.append(_outcome(item.request, facts, item.key, store))
    for write in writes:
        write.result()
    return outcomes


def _encode_together(items: list[_Unencoded], spec: EncodingSpec) -> dict[str, Features]:
    """The features of the pixels in hand, by key. Images of one size share batches."""

    def side(item: _Unencoded) -> int:
        return int(item.survey.pixels.shape[1])

    features: dict[str, Features] = {}
    for _, group in groupby(sorted(items, key=side), key=side):
        pixels = {item.key: item.survey.pixels for item in group}
        rows = warm_encoder(spec.encoder).encode(np.concatenate(list(pixels.values())))
        ends = np.cumsum([len(patches) for patches in pixels.values()])
        features.update(zip(pixels, np.split(rows, ends[:-1]), strict=True))
    return features


def _encode_unread(item: _Unencoded, spec: EncodingSpec) -> Iterator[Features]:
    """A slide with thousands of patches is read a part at a time."""
    in_hand, side = item.survey.pixels.shape[:2]
    patches, count = item.survey.facts.patches, patches_per_read(side)

    def read(reader: IsolatedReader, start: int) -> Pixels:
        return reader.read(item.request.path, patches[start : start + count], side)

    for pixels in _readers.map(read, range(in_hand, len(patches), count)):
        yield warm_encoder(spec.encoder).encode(pixels)


def _outcome(
    request: SlideRequest, facts: SlideFacts, key: str, store: FeatureStore
) -> SlideOutcome:
    picture = store.picture_name(key) if facts.whole_slide else None
    return SlideOutcome(request, facts, key if facts.patches else None, facts.problem, picture)


def _unreadable(request: SlideRequest, error: UnreadableSlideError) -> SlideOutcome:
    return SlideOutcome(request, None, None, str(error), None)
