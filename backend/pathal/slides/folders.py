"""The places on the server that an admin can reach over REST."""

import filecmp
from collections.abc import AsyncIterable, Sequence
from pathlib import Path, PurePosixPath
from uuid import uuid4

import anyio

from pathal.errors import ConflictError, ForbiddenError, PathalError, TooLargeError
from pathal.files import make_durable
from pathal.imaging.formats import SLIDE_SUFFIXES
from pathal.projects.models import Project
from pathal.settings import Settings
from pathal.slides.schemas import FolderListing

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MAX_UPLOAD_DEPTH = 8


def upload_folder(settings: Settings, project: Project) -> Path:
    return settings.uploads_folder / str(project.id)


def allowed_folders(settings: Settings, project: Project) -> list[Path]:
    return [*settings.import_folders, upload_folder(settings, project)]


def is_within(path: Path, folders: Sequence[Path]) -> bool:
    """Links are followed, so that none leads out."""
    target = path.resolve()
    return any(target.is_relative_to(folder) for folder in folders)


def require_allowed(settings: Settings, project: Project, path: Path) -> None:
    if not path.is_absolute():
        raise ForbiddenError(f"Give the full path of {path} on the server.")
    if not is_within(path, allowed_folders(settings, project)):
        raise ForbiddenError(
            f"{path} is outside the folders that imports may use. An operator can add a folder "
            "to PATHAL_IMPORT_FOLDERS, or run `pathal import` on the server."
        )


def list_folder(settings: Settings, project: Project, path: Path | None) -> FolderListing:
    allowed = allowed_folders(settings, project)
    if path is None:
        children = allowed
    else:
        require_allowed(settings, project, path)
        try:
            children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        except OSError as error:
            raise PathalError(f"Cannot list {path}: {error.strerror}.") from error
    slides = {child for child in children if child.suffix.lower() in SLIDE_SUFFIXES}
    others = [child for child in children if child not in slides and is_within(child, allowed)]
    return FolderListing(
        path=None if path is None else str(path),
        folders=[str(child) for child in others if child.is_dir()],
        manifests=[str(child) for child in others if child.suffix.lower() in MANIFEST_SUFFIXES],
        slide_files=len(slides),
        uploads=str(upload_folder(settings, project)),
    )


async def receive_upload(folder: Path, name: str, body: AsyncIterable[bytes], limit: int) -> None:
    """The file appears whole or not at all. Only a manifest can be replaced."""
    target = folder.joinpath(*_safe_parts(name))
    partial = target.with_name(f".{uuid4().hex}")
    try:
        await anyio.Path(target.parent).mkdir(parents=True, exist_ok=True)
        size = 0
        async with await anyio.open_file(partial, "wb") as file:
            async for chunk in body:
                size += len(chunk)
                check_upload_size(size, limit)
                await file.write(chunk)
        await anyio.to_thread.run_sync(_put_in_place, partial, target)
    except OSError as error:
        raise PathalError(f"The upload could not be stored: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def check_upload_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"An upload can have at most {limit:,} bytes.")


def _safe_parts(name: str) -> tuple[str, ...]:
    parts = PurePosixPath(name).parts
    fits = 0 < len(parts) <= MAX_UPLOAD_DEPTH and all(len(part.encode()) < 256 for part in parts)
    if not fits or not name.isprintable() or any(part[0] in "./" for part in parts):
        raise PathalError(
            f"Give a relative file name, at most {MAX_UPLOAD_DEPTH} folders deep, "
            "in which no part starts with a dot."
        )
    return parts


def _put_in_place(partial: Path, target: Path) -> None:
    if not target.exists() or target.suffix.lower() in MANIFEST_SUFFIXES:
        make_durable(partial)
        partial.replace(target)
        make_durable(target.parent)
    elif not filecmp.cmp(partial, target, shallow=False):
        raise ConflictError("A different file with this name has been uploaded. Rename this one.")
