"""The labelled training slides on which encoders are compared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from uuid import UUID

from scipy.cluster.hierarchy import DisjointSet
from sqlalchemy import exists, select
from sqlalchemy.orm import selectinload

from pathal.core.errors import PathalError
from pathal.core.intervals import numbered_in_order
from pathal.core.round_settings import RoundSettings
from pathal.core.slide_facts import SlideRequest
from pathal.platform.database import Session, in_parts
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.study.cohort.checking import request_for
from pathal.study.cohort.splitting import split_new_patients
from pathal.study.comparisons.schemas import FOLDS, MIN_PATIENTS, ComparisonRequest
from pathal.study.models.labelling import Purpose, Reading
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide, Split
from pathal.study.questions.asked import question_with_classes
from pathal.study.rounds.service import require_features
from pathal.study.rounds.snapshot import SlideRecord, slides_in


@dataclass(frozen=True)
class TrialSlide:
    record: SlideRecord
    request: SlideRequest
    patient: int  # Patients who share an image count as one.


class Trial:
    """Needs the project's lock. New patients get their sides first, as before a round.

    Labels in the noisy pool count too: the encoder in use has doubted them, and would gain if
    they were left out.
    """

    def __init__(self, session: Session, project: Project, request: ComparisonRequest) -> None:
        question, settings = question_with_classes(project, request.question), RoundSettings()
        require_features(session, project, settings)
        split_new_patients(session, project, settings.seed)
        self.encoding, self.title, self.scheme = project.encoding, question.title, question.scheme
        labelled = [
            each for each in slides_in(session, question, Split.TRAIN) if each.usable and each.label
        ]
        with_images = _with_requests(session, project, [own for own in labelled if own.has_image])
        self.slides = _drawn(with_images, request.max_slides)
        require_enough(self.slides)

        self.notes = []
        if lacking := len(labelled) - len(with_images):
            self.notes.append(f"Labelled slides with no image, which are left out: {lacking:,}.")
        if len(self.slides) < len(with_images):
            self.notes.append(f"They were drawn at random from {len(with_images):,} labelled ones.")
        if not all(each.record.has_patient_id for each in self.slides):
            self.notes.append("Some slides have no patient id, so the scores may be optimistic.")
        if _models_have_picked(session, project):
            self.notes.append(
                "Rounds have picked slides for being hard with the features of their day. That "
                "lowers every score here, and most of all that of those features."
            )


def require_enough(slides: Sequence[TrialSlide]) -> None:
    patients = len({each.patient for each in slides})
    if patients < MIN_PATIENTS:
        raise PathalError(
            f"A comparison needs labelled images of {MIN_PATIENTS} training patients, and has "
            f"them of {patients}."
        )
    by_class = Counter(label for _, label in {(each.patient, each.record.label) for each in slides})
    if sum(count >= FOLDS for count in by_class.values()) < 2:
        raise PathalError(f"A comparison needs two classes with {FOLDS} training patients each.")


def _with_requests(
    session: Session, project: Project, records: Sequence[SlideRecord]
) -> list[TrialSlide]:
    requests = {
        slide.id: request_for(slide)
        for part in in_parts([each.id for each in records])
        for slide in session.scalars(
            select(Slide).where(Slide.id.in_(part)).options(selectinload(Slide.correction))
        )
    }
    links = select(Slide.id, Slide.patient_id, Slide.duplicate_of_id).filter_by(project=project)
    every = session.execute(links).all()
    patient_of: dict[UUID, int] = {slide.id: slide.patient_id for slide in every}
    linked = DisjointSet(patient_of.values())
    for slide in every:
        if slide.duplicate_of_id:
            linked.merge(slide.patient_id, patient_of[slide.duplicate_of_id])
    patients = numbered_in_order(linked[own.patient_id] for own in records).tolist()
    return [
        TrialSlide(own, requests[own.id], patient)
        for own, patient in zip(records, patients, strict=True)
    ]


def _drawn(slides: Sequence[TrialSlide], count: int) -> list[TrialSlide]:
    """Patients take turns, in an order that new labels keep, so a later trial encodes few anew."""
    turns: Counter[int] = Counter()
    turn_of = {}
    for slide in sorted(slides, key=lambda each: sha256(each.record.path.encode()).digest()):
        turn_of[slide.record.id] = turns[slide.patient]
        turns[slide.patient] += 1
    kept = set(sorted(turn_of, key=turn_of.__getitem__)[:count])
    return [each for each in slides if each.record.id in kept]


def _models_have_picked(session: Session, project: Project) -> bool:
    read_since = exists().where(
        Round.project_id == project.id,
        Round.folder.is_not(None),
        Reading.project_id == project.id,
        Reading.purpose == Purpose.GRADING,
        Round.job_id == Job.id,
        Reading.created_at > Job.finished_at,
    )
    return bool(session.scalar(select(read_since)))
