"""Reading files in a child process, because a damaged one can crash or hang its decoder.

The child stays warm between files. A job is one JSON message, and its answer is three: JSON,
the pixels and the picture.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from multiprocessing.connection import Connection, Pipe
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.slide_facts import Patch, SlideFacts, SlideRequest
from pathal.sources.imaging.opening import explaining_failures
from pathal.sources.imaging.patchwork import open_for_patches
from pathal.sources.imaging.slide import Pixels, Slide, UnreadableSlideError
from pathal_worker.lookahead import drawn_ahead
from pathal_worker.tissue.pixels import cut_patches
from pathal_worker.tissue.survey import Survey, survey_slide

TIME_LIMIT_SECONDS = 300
KEPT_OPEN_SECONDS = 2
# Left to tune itself, glibc keeps the hundreds of megabytes that a large slide's survey has freed.
# With lower limits than these, each part of a slide would fault in all of its pages anew.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**24), "MALLOC_TRIM_THRESHOLD_": str(2**26)}

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Answer:
    facts: SlideFacts | None = None
    shape: tuple[int, ...] = (0,)
    error: str | None = None


_ANSWER = TypeAdapter(_Answer)
_REQUEST = TypeAdapter(SlideRequest)


class IsolatedReader:
    """`survey_slide` and `cut_patches`, run in a child. For one thread at a time."""

    def __init__(self, time_limit_seconds: int = TIME_LIMIT_SECONDS) -> None:
        self._time_limit = time_limit_seconds
        self._child: _Child | None = None

    def survey(self, request: SlideRequest, spec: EncodingSpec | None, content_hash: str) -> Survey:
        answer, pixels, picture = self._ask(
            request.path,
            request=_REQUEST.dump_python(
                replace(request, path=request.path.absolute()), mode="json"
            ),
            spec=spec.model_dump() if spec else None,
            content_hash=content_hash,
        )
        assert answer.facts is not None
        return Survey(answer.facts, pixels, picture or None)

    def read(
        self, path: Path, content_hash: str, patches: Sequence[Patch], size_px: int, whole_side: int
    ) -> Pixels:
        return self._ask(
            path, content_hash=content_hash, patches=patches, size_px=size_px, whole_side=whole_side
        )[1]

    def _ask(self, path: Path, **job: object) -> tuple[_Answer, Pixels, bytes]:
        # Taken while in use: after any interruption a half-read answer goes with the child.
        child, self._child = self._child, None
        if child is None or child.process.poll() is not None:
            child = _Child(self._time_limit)
        try:
            child.connection.send_bytes(json.dumps({"path": str(path.absolute()), **job}).encode())
            if not child.connection.poll(self._time_limit):
                raise TimeoutError
            header, pixels, picture = (child.connection.recv_bytes() for _ in range(3))
        except (EOFError, OSError) as error:
            child.stop()
            cause = (
                f"Reading the file took over {self._time_limit} seconds"
                if isinstance(error, TimeoutError)
                else "The file crashed its reader, or needed more memory than there is"
            )
            raise UnreadableSlideError(
                f"{cause}. It may be damaged: copy or export it again from its source."
            ) from error
        self._child = child
        answer = _ANSWER.validate_json(header)
        if answer.error is not None:
            raise UnreadableSlideError(answer.error)
        return answer, np.frombuffer(pixels, dtype=np.uint8).reshape(answer.shape), picture


class ReaderPool:
    """Several readers, which work a little ahead of whoever takes their results."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._thread = _PerThread()

    def map(
        self, function: Callable[[IsolatedReader, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """In order. No more than two results a reader wait in memory."""

        def call(item: Item) -> Result:
            return function(self._thread.reader, item)

        started = (self._threads.apply_async(call, (item,)) for item in items)
        return (each.get() for each in drawn_ahead(started, 2 * self._size))

    @cached_property
    def _threads(self) -> ThreadPool:
        # Not an executor, whose threads would hold up Ctrl-C for as long as a file hangs.
        threads = ThreadPool(self._size)
        atexit.register(threads.terminate)
        return threads


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.reader = IsolatedReader()


class _Child:
    def __init__(self, time_limit_seconds: int) -> None:
        self.connection, far_end = Pipe()
        # Not `multiprocessing.Process`: a fork breaks CUDA, and a daemon may not have children.
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, "-Pm", __name__, str(far_end.fileno()), str(time_limit_seconds)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
                env=os.environ | _ALLOCATOR,
            )
        self.stop = weakref.finalize(self, _stop, self.process, self.connection)
        try:
            self.connection.recv_bytes()
        except EOFError as error:
            raise RuntimeError("The process that reads slides did not start.") from error


def _stop(process: subprocess.Popen[bytes], connection: Connection) -> None:
    process.kill()
    process.wait()
    connection.close()


@lru_cache(maxsize=1)
def _kept_open(path: Path, _content_hash: str) -> Slide:
    """A slide is read in many parts, which share its index and the tiles along their borders."""
    return open_for_patches(path)


def _do(job: dict[str, Any]) -> tuple[_Answer, bytes, bytes]:
    path = Path(job["path"])
    try:
        if "patches" in job:
            with explaining_failures(path):
                slide = _kept_open(path, job["content_hash"])
                pixels = cut_patches(slide, job["patches"], job["size_px"], job["whole_side"])
            return _Answer(shape=pixels.shape), pixels.tobytes(), b""
        request = _REQUEST.validate_python(job["request"])
        spec = EncodingSpec(**job["spec"]) if job["spec"] else None
        survey = survey_slide(request, spec, job["content_hash"])
    except PathalError as error:
        _kept_open.cache_clear()  # After one error, an OpenSlide handle fails for ever.
        return _Answer(error=str(error)), b"", b""
    answer = _Answer(survey.facts, survey.pixels.shape)
    return answer, survey.pixels.tobytes(), survey.picture or b""


def _serve(connection: Connection, time_limit_seconds: int) -> None:
    gc.freeze()
    connection.send_bytes(b"ready")
    while True:
        job = json.loads(connection.recv_bytes())
        signal.alarm(2 * time_limit_seconds)  # ends a hung child whose parent has been killed
        answer, pixels, picture = _do(job)
        signal.alarm(0)
        for message in (_ANSWER.dump_json(answer), pixels, picture):
            connection.send_bytes(message)
        del pixels, picture
        if not connection.poll(KEPT_OPEN_SECONDS):
            _kept_open.cache_clear()
        gc.collect()  # An opened slide has cycles, which would hold on to its tiles and tables.


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
