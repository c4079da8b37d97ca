"""The places on the server that an admin can reach over REST."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from pathal.core.buckets import refuse_bucket
from pathal.core.errors import ForbiddenError, PathalError
from pathal.core.schemas import Output
from pathal.core.settings import Settings
from pathal.platform.models.projects import Project
from pathal.sources.imaging.formats import SLIDE_SUFFIXES

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
OUTSIDE = "This leads outside the folders that imports may use."


class FolderListing(Output):
    path: str | None = Field(description="Null for the list of allowed folders.")
    folders: list[str]
    manifests: list[str]
    slide_files: int = Field(description="Directly in this folder.")
    uploads: str = Field(description="The folder that the project's uploads go to.")


def upload_folder(settings: Settings, project: Project) -> Path:
    return settings.uploads_folder / str(project.id)


def prediction_uploads(settings: Settings, project: Project) -> Path:
    """Apart from the project's, so that neither takes the other's slides."""
    return settings.uploads_folder / f"{project.id}-predictions"


def is_upload(settings: Settings, path: str) -> bool:
    """Such a file is pathal's own copy, which it may delete."""
    return Path(path).is_relative_to(settings.uploads_folder)


def own_folders(settings: Settings, project: Project) -> list[Path]:
    return [upload_folder(settings, project), prediction_uploads(settings, project)]


def allowed_folders(settings: Settings, project: Project) -> list[Path]:
    return [*settings.import_folders, *own_folders(settings, project)]


def is_within(path: Path, folders: Sequence[Path]) -> bool:
    """Links are followed, so that none leads out."""
    target = path.resolve()
    return any(target.is_relative_to(folder) for folder in folders)


def require_allowed(settings: Settings, project: Project, path: Path) -> None:
    refuse_bucket(path)
    if not path.is_absolute():
        raise ForbiddenError(f"Give the full path of {path} on the server.")
    if not is_within(path, allowed_folders(settings, project)):
        raise ForbiddenError(
            f"{path} is outside the folders that imports may use. Upload the files, or ask "
            "whoever runs the server to allow that folder."
        )


def list_folder(settings: Settings, project: Project, path: Path | None) -> FolderListing:
    allowed = allowed_folders(settings, project)
    if path is None:
        children = [*settings.import_folders, upload_folder(settings, project)]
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
