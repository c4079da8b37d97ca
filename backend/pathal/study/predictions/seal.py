"""Grades of sealed slides are held back when they are asked for, whenever they were made."""

from collections.abc import Sequence

from sqlalchemy import select

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.identity import bare_name
from pathal.sources.imaging.likeness import group_duplicates
from pathal.study.models.predictions import Prediction
from pathal.study.models.samples import SealedScore
from pathal.study.models.slides import Patient, Slide, Split

SEALED = (
    "This slide, its image or its patient is in the project's sealed set, or the next round may "
    "put it there. Its grade is shown once the set has been scored."
)


def withheld(session: Session, project: Project, job_ids: Sequence[int]) -> set[int]:
    """The ids of these jobs' graded rows that may not be shown yet.

    A sealed slide is known by its path, patient or features, and a copy of it by its look.
    """
    score = session.get(SealedScore, project.id)
    if score and score.result:
        return set()
    secret = Patient.split == Split.SEALED
    if project.options.sealed_share:
        secret |= Patient.split.is_(None)
    own = (Slide.file, Slide.path, Slide.feature_key, Slide.content_hash, Slide.fingerprint)
    slides = select(*own, Patient.identifier.label("patient")).join_from(Slide, Patient)
    sealed = session.execute(slides.where(Slide.project == project, secret)).all()
    if not sealed:
        return set()
    columns = (Prediction.__table__.c[name] for name in ("id", *sealed[0]._fields))
    graded = Prediction.job_id.in_(job_ids), Prediction.model_label.is_not(None)
    rows = session.execute(select(*columns).where(*graded)).all()

    paths, names = {each.path for each in sealed}, {bare_name(each.file) for each in sealed}
    patients = {each.patient.casefold() for each in sealed if each.patient}
    keys = {each.feature_key for each in sealed} - {None}
    images = [each for each in [*sealed, *rows] if each.content_hash]
    hashes = [each.content_hash for each in images]
    own_hashes = {each.content_hash for each in sealed}
    copies = {
        hashes[at]
        for group in group_duplicates([each.fingerprint or "" for each in images], hashes)
        if hashes[group[0]] in own_hashes
        for at in group
    }
    return {
        row.id
        for row in rows
        if row.path in paths
        or (row.patient or "").casefold() in patients
        or row.feature_key in keys
        # Features that were extracted again have only their name to go by.
        or (row.content_hash in copies if row.content_hash else bare_name(row.file) in names)
    }
