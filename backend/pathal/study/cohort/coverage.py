"""How much of its slides' tissue a project sees."""

from sqlalchemy import func, select, update

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.cohort.tissue_schemas import Coverage
from pathal.study.models.slides import Slide, SlideState

_IS_WHOLE_SLIDE = Slide.picture.is_not(None)
# Release 0.1 recorded no doubt.
_IS_OUTDATED = _IS_WHOLE_SLIDE & Slide.doubt.is_(None)


def coverage_of(session: Session, project: Project) -> Coverage:
    is_ready = Slide.state == SlideState.READY
    share, outdated = session.execute(
        select(
            func.avg(Slide.tissue_share).filter(is_ready), func.count().filter(_IS_OUTDATED)
        ).where(Slide.project == project, _IS_WHOLE_SLIDE, ~Slide.stale)
    ).one()
    limit = project.encoding.max_patches if project.encoding else None
    return Coverage(tissue_share=share, max_patches=limit, outdated=outdated)


def renew_outdated(session: Session, project: Project) -> None:
    """The caller holds the project's lock, and schedules them."""
    session.execute(update(Slide).where(Slide.project == project, _IS_OUTDATED).values(stale=True))
