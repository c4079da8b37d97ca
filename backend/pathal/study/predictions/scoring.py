"""A prediction's score against its manifest's labels.

It is worked out when it is asked for, so it follows erasures and holds no sealed slide.
"""

from collections.abc import Sequence

from sqlalchemy import select

from pathal.core import metrics
from pathal.core.evaluation import Answers, evaluate
from pathal.core.evaluation.groups import SCANNER, SITE, Columns
from pathal.core.intervals import numbered_in_order
from pathal.core.labels import LabelScheme
from pathal.platform.database import Session
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.study.models.predictions import Prediction
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Patient, Slide
from pathal.study.predictions.schemas import PredictedSlide, PredictionScores
from pathal.study.predictions.service import prediction_result
from pathal.study.rounds.service import get_round

LIKENESS = "Likeness to the training set"
_LIKENESSES = {False: "Like it", True: "Unlike it", None: None}


def prediction_scores(session: Session, project: Project, job_id: int) -> PredictionScores:
    slides = [
        each for each in prediction_result(session, project, job_id).slides if each.model_label
    ]
    round_ = get_round(session, project, session.get_one(Job, job_id).payload["round"])
    if not any(each.label for each in slides):
        return score_slides(slides, round_.scheme)
    files, identifiers = _trained_on(session, round_, job_id)
    unseen, notes = [each for each in slides if each.file not in files], []
    if left_out := len(slides) - len(unseen):
        notes.append(
            f"Slides of patients that the model was trained on are left out: {left_out:,}."
        )
    if (
        shared := {own.patient.casefold() for own in unseen if own.label and own.patient}
        & identifiers
    ):
        notes.append(
            f"Patients with the identifier of one that the model was trained on: {len(shared):,}. "
            "If they are the same people, the score is optimistic."
        )
    return score_slides(unseen, round_.scheme, notes)


def score_slides(
    graded: Sequence[PredictedSlide], scheme: LabelScheme, notes: Sequence[str] = ()
) -> PredictionScores:
    slides, notes = [each for each in graded if each.label], [*notes]
    if not slides:
        return PredictionScores(score=None, evaluation=None, notes=notes)
    if unlabelled := len(graded) - len(slides):
        notes.append(f"Graded slides with no label, which are left out: {unlabelled:,}.")
    if not all(each.patient for each in slides):
        notes.append("A slide with no patient counts as its own, so intervals may be too narrow.")
    answers = Answers.of(
        scheme,
        [scheme.classes.index(each.label) for each in slides],
        [scheme.classes.index(each.model_label) for each in slides],
        [[each.probabilities[name] for name in scheme.classes] for each in slides],
        numbered_in_order(own.patient or at for at, own in enumerate(slides)),
    )
    return PredictionScores(
        score=metrics.score(answers.truth, answers.predicted, answers.patient, scheme),
        evaluation=evaluate(answers, _columns(slides)),
        notes=notes,
    )


def _columns(slides: Sequence[PredictedSlide]) -> Columns:
    groups = [each.groups or {} for each in slides]
    headings = dict.fromkeys([SITE, SCANNER, *sorted({name for own in groups for name in own})])
    columns = {heading: [own.get(heading) for own in groups] for heading in headings}
    return columns | {LIKENESS: [_LIKENESSES[each.unlike_training] for each in slides]}


def _trained_on(session: Session, round_: Round, job_id: int) -> tuple[set[str | None], set[str]]:
    """The prediction's files that are slides of such patients, and those patients' identifiers.

    An identifier alone proves nothing, as two hospitals may both have a patient 17.
    """
    trained = select(Slide.patient_id).join(RoundSlide).correlate(None)
    trained = trained.where(RoundSlide.round_id == round_.id, RoundSlide.target.is_not(None))
    theirs = session.execute(
        select(Slide.content_hash, Slide.feature_key, Patient.identifier)
        .join_from(Slide, Patient)
        .where(Patient.id.in_(trained))
    ).all()
    signs = {sign for own in theirs for sign in (own.content_hash, own.feature_key) if sign}
    rows = select(Prediction.file, Prediction.content_hash, Prediction.feature_key)
    files = {
        file
        for file, *own in session.execute(rows.where(Prediction.job_id == job_id))
        if not signs.isdisjoint(own)
    }
    return files, {each.identifier.casefold() for each in theirs if each.identifier}
