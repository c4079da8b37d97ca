"""A running server whose project has these files as its slides, with no features or worker."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pathal.sources.imaging.formats import file_signature
from pathal.sources.imaging.opening import open_slide
from pathal.study.models.slides import Patient, Slide, SlideState
from tests.support.stack import Stack


@contextmanager
def stack_with_slides(folder: Path, paths: Iterable[Path]) -> Iterator[tuple[Any, Any, list[str]]]:
    """Gives the stack, the study and the slides' ids."""
    # With a broker named, the server starts no worker that would load torch meanwhile.
    stack = Stack(folder, broker_url="memory://")
    with stack.http, stack.server:
        stack.wait_for_server()
        study, slides = stack.project(), list(map(_as_checked, paths))
        with stack.database.transaction() as session:
            session.add_all(slides)
        yield stack, study, [str(slide.id) for slide in slides]
    stack.database.engine.dispose()


def _as_checked(path: Path) -> Slide:
    opened = open_slide(path)
    return Slide(
        project_id=1,
        patient=Patient(project_id=1),
        path=str(path),
        file=path.name,
        state=SlideState.READY,
        stale=False,
        signature=file_signature(path),
        width=opened.width,
        height=opened.height,
        mpp=opened.mpp,
    )
