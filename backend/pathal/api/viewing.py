"""Who may see a slide's pixels, remembered for the moment in which a viewer asks for many tiles."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import UUID

from cachetools import TTLCache

from pathal.core.errors import PathalError
from pathal.platform.projects import Member
from pathal.sources.imaging.slide import UnreadableSlideError
from pathal.sources.imaging.tiles import Pyramid
from pathal.study.cohort.state import NO_IMAGE
from pathal.study.models.slides import Slide

_REMEMBERED_SECONDS = 1
_MAX_REMEMBERED = 10_000

# The request's bearer token and cookie, as they were sent, and the slide.
Asking = tuple[str | None, str | None, UUID]


@dataclass(frozen=True)
class Permit:
    path: Path
    is_admin: bool
    obstacle: str | None

    @classmethod
    def of(cls, member: Member, slide: Slide) -> Self:
        # A file that never opened in the child process may crash this one.
        unchecked = "It has not been checked yet." if slide.has_image else NO_IMAGE
        obstacle = None if slide.width else slide.problem or unchecked
        return cls(slide.location, member.is_admin, obstacle)

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """A decoder's message can quote the file, so only admins get it."""
        try:
            if self.obstacle:
                raise UnreadableSlideError(self.obstacle)
            yield self.path
        except UnreadableSlideError as error:
            if self.is_admin:
                raise
            raise PathalError("This slide's file cannot be read. Tell an admin.") from error


def recent_permits() -> TTLCache[Asking, Permit]:
    """Checking a sign-in costs ten times what sending a stored tile does. For one thread only."""
    return TTLCache(_MAX_REMEMBERED, _REMEMBERED_SECONDS)


class ViewerPyramid(Pyramid):
    mpp: float | None
