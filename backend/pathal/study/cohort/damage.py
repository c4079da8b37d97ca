"""Finding the slides that a worker should look at again. It reads the disk, so it needs no lock."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

from sqlalchemy import select, update

from pathal.core.encoders.feature_files import FeatureFiles
from pathal.core.errors import PathalError
from pathal.core.files import write_whole
from pathal.core.progress import Progress
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.identity import SlideFile
from pathal.sources.imaging.formats import file_signature
from pathal.sources.imaging.opening import open_slide
from pathal.sources.imaging.slide import UnreadableSlideError
from pathal.study.cohort.state import look_again
from pathal.study.models.slides import Slide, SlideState

# A round waits for this many. Any others are encoded after it, and join the next one.
MENDED_AT_ONCE = 100


def was_misread(slide: Slide) -> bool | None:
    """Whether release 0.1 got its colours, levels or scale wrong. None with no file in reach."""
    if slide.misread is False:
        return False
    if not file_signature(slide.location):
        return None
    # One that was refused is only tried again in a child process.
    if slide.misread or slide.width is None:
        return True
    try:
        image = open_slide(slide.location)
    except UnreadableSlideError:
        return True
    stored = slide.width, slide.height, slide.mpp
    differs = stored != (image.width, image.height, slide.stated_mpp or image.mpp)
    return differs or image.repaired or not image.has_square_pixels


def without_features(session: Session, project: Project, note: Path | None = None) -> list[UUID]:
    """Ready slides whose features are missing or damaged.

    The file `note` holds their stamp from when all were last whole, so that none is opened again.
    """
    files = FeatureFiles(session.settings.features_folder)
    ready = select(Slide.id, Slide.feature_key).where(
        Slide.project == project, Slide.state == SlideState.READY, ~Slide.stale
    )
    slides = session.execute(ready).all()
    keys = {key for _, key in slides if key}
    stamp = files.stamp(sorted(keys)).encode() if note else b""
    with suppress(OSError):
        if note and note.read_bytes() == stamp:
            return [slide_id for slide_id, key in slides if not key]
    whole = set(filter(files.has, keys))
    if note and keys and whole == keys:
        with suppress(PathalError):
            write_whole(note, stamp)
    return [slide_id for slide_id, key in slides if key not in whole]


def mendable(session: Session, project: Project, note: Path | None = None) -> list[UUID]:
    """Those, and the unusable slides whose file has come back or has been replaced."""
    unusable = select(Slide.id, Slide.path, Slide.signature).where(
        Slide.project == project, Slide.state == SlideState.UNUSABLE, ~Slide.stale
    )
    return without_features(session, project, note) + [
        slide_id
        for slide_id, path, signature in session.execute(unusable)
        if file_signature(Path(path)) not in ("", signature)
    ]


class Inspection:
    """Before a round, each file too: old features must not be used with a new file's readings."""

    def __init__(self, session: Session, project: Project, progress: Progress) -> None:
        self._cleared: list[dict[str, object]] = []  # So that they are not opened again.
        slides = select(Slide).where(Slide.project == project)
        ready = slides.where(Slide.state == SlideState.READY)
        # Such as a slide whose tissue was corrected after the round was launched.
        waiting = session.scalars(ready.where(Slide.stale).with_only_columns(Slide.id)).all()
        self.damaged = [*waiting] if len(waiting) <= MENDED_AT_ONCE else []
        for slide in session.scalars(slides.where(Slide.misread.is_not(False))).all():
            progress("Checking how the slides were read", 0)
            if misread := was_misread(slide):
                self.damaged.append(slide.id)
            elif misread is False:
                self._cleared.append({"id": slide.id, "misread": False})
        note = session.settings.cache_folder(project.id) / "features-were-whole"
        self.damaged += mendable(session, project, note)
        files = ready.with_only_columns(Slide.id, Slide.path, Slide.signature, Slide.content_hash)
        for slide_id, path, known_signature, content_hash in session.execute(files).all():
            if (signature := file_signature(Path(path))) not in ("", known_signature):
                progress("Checking files with new dates", 0)
                if SlideFile(Path(path)).content_hash == content_hash:
                    self._cleared.append({"id": slide_id, "signature": signature})
                else:
                    self.damaged.append(slide_id)

    def __bool__(self) -> bool:
        return bool(self.damaged or self._cleared)

    def record(self, session: Session) -> None:
        """Under the project's lock."""
        session.execute(update(Slide), self._cleared)
        look_again(session, self.damaged)
