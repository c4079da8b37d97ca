"""What is asked about a slide, and what is found."""

from dataclasses import dataclass
from pathlib import Path

Patch = tuple[int, int, int]  # x_level0, y_level0, size_level0; may reach past the slide's edge


@dataclass(frozen=True)
class SlideRequest:
    path: Path
    mpp: float | None = None  # from the manifest; it wins over the file's own
    force: bool = False  # an admin overrode the blocking findings


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    blocking: bool


@dataclass(frozen=True)
class SlideFacts:
    content_hash: str
    fingerprint: str  # for `group_duplicates`; empty where the image is too plain to have one
    width: int
    height: int
    mpp: float | None
    whole_slide: bool
    patches: list[Patch]  # in the order of the feature rows; empty if the slide is unusable
    tissue_share: float  # how much of the tissue lies under the patches
    findings: list[Finding]
    bounds_offset: tuple[int, int]

    @property
    def problem(self) -> str | None:
        """Why the slide is unusable, if it is."""
        causes = [finding.message for finding in self.findings if finding.blocking]
        return " ".join(causes) if causes and not self.patches else None
