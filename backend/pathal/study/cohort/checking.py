"""What a worker is asked about slides, and what its answers make of them."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.orm import selectinload

from pathal.core.encoders.feature_files import FeatureFiles
from pathal.core.slide_facts import SlideFacts, SlideOutcome, SlideRequest
from pathal.platform.database import Session
from pathal.platform.models.jobs import UNFINISHED, Job
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.sources.identity import SlideFile
from pathal.sources.imaging.formats import file_signature
from pathal.study.cohort.damage import was_misread
from pathal.study.cohort.duplicates import mark_duplicates
from pathal.study.cohort.encoding import enqueue_encoding, schedule_encoding
from pathal.study.cohort.state import FILE_CHANGED, NO_FEATURES, NO_IMAGE, mark
from pathal.study.models.labelling import Reading
from pathal.study.models.slides import PATCHES_OUTSIDE, Override, PatchBox, QualityFinding, Slide

Overtaken = list[tuple[UUID, int | None]]  # Each slide's id and size.


class SlideCheck:
    """It covers those of the given slides that are stale."""

    def __init__(self, session: Session, project: Project, ids: Sequence[UUID]) -> None:
        self._ids = ids
        self.spec = project.encoding
        slides = [slide for slide in _stale_slides(session, ids) if slide.has_image]
        self.requests = {slide.id: request_for(slide) for slide in slides}
        # The others are only opened.
        self.to_encode = {slide.id for slide in slides if _needs_encoding(slide)}
        # Taken first, so that a file that changes while it is read is noticed later.
        self._signatures = {key: file_signature(each.path) for key, each in self.requests.items()}

    def save(
        self, session: Session, project: Project, outcomes: Mapping[UUID, SlideOutcome]
    ) -> Overtaken:
        """Under the project's lock. Gives back the slides whose settings changed meanwhile."""
        overtaken = []
        for slide in _stale_slides(session, self._ids):
            asked = self.spec, self.requests.get(slide.id), slide.id in self.to_encode
            if not slide.has_image:
                slide.stale = False
                mark(slide, NO_IMAGE if project.encoding else _lack_of_features(session, slide))
            elif asked == (project.encoding, request_for(slide), _needs_encoding(slide)):
                _store(session, slide, outcomes[slide.id], self._signatures[slide.id])
            else:
                overtaken.append((slide.id, slide.size_bytes))
        return overtaken


def finish_chunk(session: Session, job: Job, overtaken: Overtaken) -> None:
    enqueue_encoding(session, job.user, job.project, overtaken)
    if _is_last_chunk(session, job):
        mark_duplicates(session, job.project)


def notice_change(session: Session, slide: Slide) -> None:
    """Have a worker look again at a file that was misread, or whose size or date has changed."""
    if slide.stale or slide.project.archived_at:
        return
    misread = was_misread(slide)
    if misread or file_signature(slide.location) not in ("", slide.signature):
        lock(session, slide.project)
        slide.stale = True
        schedule_encoding(session, None, slide.project, [slide.id])
    elif misread is False:
        slide.misread = False  # So that the next view does not open the file to ask.


def request_for(slide: Slide) -> SlideRequest:
    forced, correction = slide.override == Override.USE, slide.correction
    painted = {correction.content_hash: correction.strokes} if correction else {}
    return SlideRequest(slide.location, slide.stated_mpp, force=forced, painted=painted)


def _needs_encoding(slide: Slide) -> bool:
    return slide.project.encoding is not None and not slide.companion


def _is_last_chunk(session: Session, job: Job) -> bool:
    # Without loading the others: a large import has tens of thousands, and each of them asks.
    others = exists().where(
        Job.project_id == job.project_id, Job.kind == job.kind, Job.state.in_(UNFINISHED)
    )
    return not session.scalar(select(others))


def _stale_slides(session: Session, ids: Sequence[UUID]) -> list[Slide]:
    stale = select(Slide).where(Slide.id.in_(ids), Slide.stale).order_by(Slide.file)
    return list(session.scalars(stale.options(selectinload(Slide.correction))))


def _store(session: Session, slide: Slide, outcome: SlideOutcome, signature: str) -> None:
    slide.stale, slide.misread, slide.signature = False, False, signature
    facts = outcome.facts
    if facts is None:
        slide.width = slide.height = None
        mark(slide, outcome.problem)
    elif slide.content_hash not in (None, facts.content_hash) and _was_read(session, slide):
        mark(slide, FILE_CHANGED)  # The old hash stays, so that putting the file back mends this.
    else:
        slide.content_hash, slide.fingerprint = facts.content_hash, facts.fingerprint
        slide.size_bytes = SlideFile(slide.location).size_bytes
        slide.width, slide.height, slide.mpp = facts.width, facts.height, facts.mpp
        if slide.project.encoding is None:
            _fit_own_features(session, slide, facts)
        elif slide.companion:
            slide.patches, slide.findings, slide.left_out = [], [], {}
            slide.tissue_mm2 = slide.tissue_share = slide.doubt = None
            slide.use_features(None)
            mark(slide, None)
        else:
            slide.patches, slide.tissue_share = list(facts.patches), facts.tissue_share
            slide.tissue_mm2 = facts.tissue_mm2
            slide.doubt = facts.doubt if outcome.picture else None
            slide.left_out = {str(reason): share for reason, share in facts.left_out.items()}
            slide.findings = [QualityFinding.model_validate(each) for each in facts.findings]
            slide.use_features(outcome.feature_key, outcome.picture)
            mark(slide, outcome.problem)
        slide.origin = facts.bounds_offset


def _fit_own_features(session: Session, slide: Slide, facts: SlideFacts) -> None:
    """The lab's patches count from the file's corner, which is known only now."""
    right, down = (old - new for old, new in zip(slide.origin, facts.bounds_offset, strict=True))
    slide.patches = [(x + right, y + down, size) for x, y, size in slide.patches]
    slide.findings, slide.left_out = _misplaced(slide.patches, facts), {}
    slide.tissue_mm2 = slide.tissue_share = slide.doubt = None
    mark(slide, _lack_of_features(session, slide))


def _misplaced(patches: Sequence[PatchBox], facts: SlideFacts) -> list[QualityFinding]:
    outside = sum(
        not (-size < x < facts.width and -size < y < facts.height) for x, y, size in patches
    )
    message = (
        f"{outside:,} of its {len(patches):,} patches lie outside the image, which has "
        f"{facts.width:,} × {facts.height:,} pixels. Check that the features are of this scan, "
        "with coordinates at full resolution."
    )
    return [QualityFinding(code=PATCHES_OUTSIDE, message=message, blocking=False)] * bool(outside)


def _lack_of_features(session: Session, slide: Slide) -> str | None:
    files = FeatureFiles(session.settings.features_folder)
    has_features = slide.feature_key and files.has(slide.feature_key)
    return None if has_features or slide.companion else NO_FEATURES


def _was_read(session: Session, slide: Slide) -> bool:
    return bool(session.scalar(select(exists().where(Reading.slide_id == slide.id))))
