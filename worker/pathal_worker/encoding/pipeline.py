"""From files to stored features, in a stream.

Readers survey the next few slides and read the next few parts while this one is encoded, so the
pixels in memory do not grow with a slide's size.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.machine import CORES
from pathal.core.progress import Progress, no_progress
from pathal.core.slide_facts import SlideFacts, SlideOutcome, SlideRequest
from pathal.sources.imaging.formats import content_hash
from pathal.sources.imaging.opening import explaining_failures
from pathal.sources.imaging.slide import Pixels, UnreadableSlideError
from pathal_worker.encoding.encoder import WAITING_BYTES, warm_encoder
from pathal_worker.encoding.known_hashes import KnownHashes
from pathal_worker.encoding.store import (
    NO_FEATURES,
    Features,
    FeaturesOnDisk,
    FeatureStore,
    make_key,
)
from pathal_worker.encoding.weights import weights_identity
from pathal_worker.tissue.isolation import IsolatedReader, ReaderPool
from pathal_worker.tissue.pixels import reading_order
from pathal_worker.tissue.survey import Survey

# Files that are flushed at the same time share one wait for the disk.
WRITING_THREADS = 8
# Each is a process, with up to two parts waiting for the encoder.
MAX_READERS = 8
PIXELS_PER_PART = 32 * 256**2


@dataclass
class _Unencoded:
    request: SlideRequest
    key: str
    survey: Survey
    features: Features | FeaturesOnDisk | None = None  # Filled a part at a time.
    error: UnreadableSlideError | None = None


@dataclass(frozen=True)
class _Part:
    """Some of a slide's patches. Every slide has one part at least, if only an empty one."""

    slide: SlideOutcome | _Unencoded
    rows: NDArray[np.intp]
    pixels: Pixels | None = None
    share_done: float = 1.0  # Of the slide, once this part is.


_readers = ReaderPool(min(CORES, MAX_READERS))


def process_slides(
    requests: Sequence[SlideRequest],
    spec: EncodingSpec,
    store: FeatureStore,
    progress: Progress = no_progress,
) -> Iterator[SlideOutcome]:
    """One outcome for each request, in order. What the store already has is not done again.

    A bad file is an outcome. An encoder that cannot be loaded, or a full disk, raises PathalError.
    `progress` is called within a slide too.
    """
    settings = spec.model_dump() | {"encoder": weights_identity(spec.encoder)}
    hashes = KnownHashes(store)
    slides = _readers.map(partial(_look_at, spec, settings, store, hashes), requests)
    parts = (part for slide in slides for part in _parts(slide, spec.patch_size_px))
    done = 0
    for group in _groups(_readers.map(partial(_read, spec.patch_size_px), parts)):
        _encode(group, spec, store)
        finished = [part.slide for part in group if part.share_done == 1]
        with ThreadPoolExecutor(WRITING_THREADS) as writers:
            outcomes = list(writers.map(partial(_save, store), finished))
            list(writers.map(hashes.keep, outcomes))
        yield from outcomes
        done += len(finished)
        progress("Encoding", (done + group[-1].share_done % 1) / len(requests))


def examine_slides(
    requests: Sequence[SlideRequest], progress: Progress = no_progress
) -> Iterator[SlideOutcome]:
    """Only each file's facts, or why it is unreadable: for slides whose features are imported."""
    for done, outcome in enumerate(_readers.map(_examine, requests), 1):
        yield outcome
        progress("Checking", done / len(requests))


def _examine(reader: IsolatedReader, request: SlideRequest) -> SlideOutcome:
    try:
        with explaining_failures(request.path):
            content = content_hash(request.path)
        survey = reader.survey(request, None, content)
    except UnreadableSlideError as error:
        return _unreadable(request, error)
    return SlideOutcome(request, survey.facts, None, None, None)


def _look_at(
    spec: EncodingSpec,
    settings: object,
    store: FeatureStore,
    hashes: KnownHashes,
    reader: IsolatedReader,
    request: SlideRequest,
) -> SlideOutcome | _Unencoded:
    """Runs ahead, and so writes nothing: the job may be cancelled before this slide's turn."""
    try:
        with explaining_failures(request.path):
            content = hashes.of(request.path)
        request = request.for_content(content)
        key = make_key(content, settings, *request.key_parts)
        if facts := store.facts(key):
            return _outcome(request, facts, key, store)
        return _Unencoded(request, key, reader.survey(request, spec, content))
    except UnreadableSlideError as error:
        return _unreadable(request, error)


def _parts(slide: SlideOutcome | _Unencoded, side_px: int) -> Iterator[_Part]:
    if isinstance(slide, SlideOutcome) or not slide.survey.facts.patches:
        yield _Part(slide, np.arange(0))
        return
    if not slide.survey.facts.whole_slide:
        yield _Part(slide, np.arange(1), slide.survey.pixels)
        return
    rows = reading_order(slide.survey.facts.patches)
    size = PIXELS_PER_PART // side_px**2
    for start in range(0, len(rows), size):
        yield _Part(slide, rows[start : start + size], None, min(1, (start + size) / len(rows)))


def _read(side_px: int, reader: IsolatedReader, part: _Part) -> _Part:
    slide = part.slide
    if isinstance(slide, SlideOutcome) or slide.error or part.pixels is not None:
        return part
    if not len(part.rows):
        return part
    path, facts = slide.request.path, slide.survey.facts
    patches = [facts.patches[row] for row in part.rows]
    try:
        pixels = reader.read(path, facts.content_hash, patches, side_px, facts.patches[0][2])
    except UnreadableSlideError as error:
        slide.error, pixels = error, None
    return replace(part, pixels=pixels)


def _groups(parts: Iterable[_Part]) -> Iterator[list[_Part]]:
    """Small images wait for each other, to fill the cores or a GPU's batches."""
    group, waiting_bytes = [], 0
    for part in parts:
        group.append(part)
        waiting_bytes += 0 if part.pixels is None else part.pixels.nbytes
        if not 0 < waiting_bytes < WAITING_BYTES:
            yield group
            group, waiting_bytes = [], 0
    if group:
        yield group


def _encode(group: list[_Part], spec: EncodingSpec, store: FeatureStore) -> None:
    """Fill in each part's rows of its slide's features."""
    by_side = defaultdict(list)
    for part in group:
        if part.pixels is not None and isinstance(part.slide, _Unencoded):
            by_side[part.pixels.shape[1]].append((part.slide, part.rows, part.pixels))
    for alike in by_side.values():
        features = warm_encoder(spec.encoder).encode(np.concatenate([each[2] for each in alike]))
        for slide, rows, _ in alike:
            if slide.features is None:
                shape = len(slide.survey.facts.patches), features.shape[1]
                slide.features = store.blank(shape)
            slide.features[rows], features = features[: len(rows)], features[len(rows) :]


def _save(store: FeatureStore, slide: SlideOutcome | _Unencoded) -> SlideOutcome:
    if isinstance(slide, SlideOutcome):
        return slide
    # Let go of now, because the readers' queues hold the slide for a while yet.
    features, slide.features = slide.features, None
    if slide.error:
        return _unreadable(slide.request, slide.error)
    # Before the features, whose presence says that the slide is done.
    if slide.survey.picture:
        store.write_picture(slide.key, slide.survey.picture)
    store.write(slide.key, NO_FEATURES if features is None else features, slide.survey.facts)
    return _outcome(slide.request, slide.survey.facts, slide.key, store)


def _outcome(
    request: SlideRequest, facts: SlideFacts, key: str, store: FeatureStore
) -> SlideOutcome:
    picture = store.picture_name(key) if facts.whole_slide else None
    return SlideOutcome(request, facts, key if facts.patches else None, facts.problem, picture)


def _unreadable(request: SlideRequest, error: UnreadableSlideError) -> SlideOutcome:
    return SlideOutcome(request, None, None, str(error), None)
