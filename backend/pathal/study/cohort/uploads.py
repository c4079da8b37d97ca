"""Files that admins send through the browser."""

import filecmp
from collections.abc import AsyncIterable, Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from uuid import uuid4

import anyio
from sqlalchemy import exists, select

from pathal.core.errors import ConflictError, PathalError, TooLargeError
from pathal.core.files import make_durable
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import refuse_archived
from pathal.sources.identity import SlideFile
from pathal.sources.imaging.formats import slide_files
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import MANIFEST_SUFFIXES
from pathal.study.models.slides import Slide, SlideState

MAX_UPLOAD_DEPTH = 8


def upload_path(folder: Path, name: str) -> Path:
    parts = PurePosixPath(name).parts
    fits = 0 < len(parts) <= MAX_UPLOAD_DEPTH and all(len(part.encode()) < 256 for part in parts)
    if not fits or not name.isprintable() or any(part[0] in "./" for part in parts):
        raise PathalError(
            f"Give a relative file name, at most {MAX_UPLOAD_DEPTH} folders deep, "
            "in which no part starts with a dot."
        )
    return folder.joinpath(*parts)


async def receive_upload(
    target: Path, body: AsyncIterable[bytes], limit: int, put_in_place: Callable[[Path], None]
) -> None:
    """The file appears whole or not at all."""
    partial = target.with_name(f".{uuid4().hex}")
    try:
        await anyio.Path(target.parent).mkdir(parents=True, exist_ok=True)
        size = 0
        async with await anyio.open_file(partial, "wb") as file:
            async for chunk in body:
                size += len(chunk)
                check_upload_size(size, limit)
                await file.write(chunk)
        await anyio.to_thread.run_sync(put_in_place, partial)
    except OSError as error:
        raise PathalError(f"The upload could not be stored: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def check_upload_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"An upload can have at most {limit:,} bytes.")


def put_in_place(
    session: Session, project: Project, target: Path, partial: Path, *, replace: bool
) -> None:
    """Unasked, it replaces only a manifest, or a slide that could not be opened."""
    session.refresh(project)  # An upload can take many minutes.
    refuse_archived(project)
    if Erasures(session, project).has_file(SlideFile(partial)):
        raise ConflictError("This file is an erased patient's, so it is not kept.")
    unreadable = exists().where(
        Slide.project == project,
        Slide.path == str(target),
        Slide.state == SlideState.UNUSABLE,
        Slide.width.is_(None),
    )
    replace = replace or target.suffix.lower() in MANIFEST_SUFFIXES
    if replace or not target.exists() or session.scalar(select(unreadable)):
        make_durable(partial)
        partial.replace(target)
        make_durable(target.parent)
    elif not filecmp.cmp(partial, target, shallow=False):
        raise ConflictError(
            "A different file with this name has been uploaded. Replace it, or rename this one."
        )


def delete_upload(path: Path, root: Path) -> None:
    """With its other files, and the folders that it leaves empty: their names may identify."""
    files = slide_files(path) if path.exists() else []
    for file in reversed(files):
        file.unlink(missing_ok=True)
        for folder in file.relative_to(root).parents[:-2]:
            with suppress(OSError):
                (root / folder).rmdir()


class Upload(Output):
    folder: str
    file: str
