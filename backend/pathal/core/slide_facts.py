"""What is asked about a slide, and what is found."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from pathal.core.encoders.correction import Correction

# Raise it when the same file and request would give other patches.
METHOD_VERSION = 4

# x_level0, y_level0, size_level0. It may reach past the slide's edge. A slide's first patch is a
# whole one; its last, between strokes of ink, may have half the side.
Patch = tuple[int, int, int]
# Why something that might be tissue has no patch: it lies under or beside pen ink, or a
# coverslip's edge or a bubble's rim; it is too faint or small to be sure of; or it is tissue that
# the layout or `max_patches` passed over.
Reason = Literal["ink", "edge", "unsure", "unsampled"]


@dataclass(frozen=True)
class SlideRequest:
    path: Path
    mpp: float | None = None  # from the manifest; it wins over the file's own
    force: bool = False  # an admin overrode the blocking findings
    correction: Correction = ()
    # Corrections by the content hash of the image that each was painted on.
    painted: Mapping[str, Correction] = field(default_factory=dict)

    def for_content(self, content_hash: str) -> Self:
        """With the correction that belongs to the image which the file turned out to hold."""
        return replace(self, correction=self.painted.get(content_hash, self.correction), painted={})

    @property
    def key_parts(self) -> list[object]:
        """What decides the patches, besides the file's content and the project's settings."""
        strokes = [stroke.model_dump() for stroke in self.correction]
        return [METHOD_VERSION, self.mpp and float(self.mpp), self.force, strokes]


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
    tissue_share: float  # how much of all that might be tissue lies under the patches
    findings: list[Finding]
    bounds_offset: tuple[int, int]
    # The rest of what might be tissue: with `tissue_share`, these shares add up to 1.
    left_out: dict[Reason, float] = field(default_factory=dict)
    tissue_mm2: float | None = None  # all that might be tissue; None without a survey or a scale
    doubt: float = 0.0  # 0 to 1: how much the tissue that was found needs a person's look

    @property
    def problem(self) -> str | None:
        """Why the slide is unusable, if it is."""
        causes = [finding.message for finding in self.findings if finding.blocking]
        return " ".join(causes) if causes and not self.patches else None


@dataclass(frozen=True)
class SlideOutcome:
    request: SlideRequest
    facts: SlideFacts | None  # None: the file could not be read
    feature_key: str | None  # None: the slide is unusable
    problem: str | None  # then the cause and the remedy
    picture: str | None  # under the store's root: a JPEG of the tissue and the chosen patches


@dataclass(frozen=True)
class ExternalFeatures:
    name: str  # the slide's name as the source spells it
    feature_key: str | None
    # One for each feature row, or none if the source does not say where they lie. They count from
    # the file's origin: subtract the slide's `bounds_offset` for the viewer.
    patches: list[Patch]
    dimension: int
    problem: str | None
