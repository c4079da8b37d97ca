"""Writing files so that a crash leaves none half written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from pathal.core.errors import PathalError


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """The new file takes the old one's place only once it is whole."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600 if private else 0o666)
        with partial.open("wb") as file:
            yield file
        make_durable(partial)
        partial.replace(path)
    except OSError as error:
        raise PathalError(
            f"Cannot write {path}: {error.strerror}. Check the free space and the permissions."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def make_durable(*paths: Path) -> None:
    """Flush files or folders to the disk, so that a committed row never names a lost file."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
