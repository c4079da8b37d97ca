"""Score one round's model on the sealed set."""

from pathal.core.errors import PathalError
from pathal.platform import audit_log
from pathal.platform.jobs.attempt import Attempt
from pathal.study.cohort.splitting import set_later_copies_aside
from pathal.study.models.samples import SealedScore, SealedSlide
from pathal.study.models.slides import SlideState, Split
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.scoring import score_held_out
from pathal.study.rounds.service import require_features, require_todays_classes
from pathal.study.rounds.snapshot import slides_in
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.model import load_model
from pathal_worker.learning.slide_bags import open_bags
from pathal_worker.tasks.mending import mend_slides
from pathal_worker.tasks.round_rows import answers, encoded


def run(attempt: Attempt) -> None:
    settings = attempt.database.settings
    mend_slides(attempt)
    with attempt.writing() as (session, job):
        project = job.project
        round_ = require_todays_classes(session.get_one(SealedScore, project.id).round)
        require_features(session, project, round_.settings)
        if round_.encoding != project.encoding:
            raise PathalError(
                f"Round {round_.number} used another encoder. Change back to it, "
                "or choose a later round."
            )
        set_later_copies_aside(session, project)
        slides, scheme = slides_in(session, round_.question, Split.SEALED), round_.question.scheme
        usable = [slide for slide in slides if slide.usable]
        to_read = encoded(session, usable, round_.settings.engine)
    if any(slide.state == SlideState.PENDING for slide in slides):
        raise PathalError("Some sealed slides are waiting to be encoded. Score the set after that.")
    if not usable:
        raise PathalError("None of the sealed slides can be used.")
    model = load_model(model_file(settings, round_))
    store = FeatureStore(settings.features_folder)
    bags = open_bags(to_read, store, model.settings)
    predictions = model.predict(bags, attempt.progress)
    result = score_held_out(slides, answers(usable, predictions), scheme)
    names = round_.scheme.classes
    graded = zip(usable, predictions.label, predictions.probabilities.tolist(), strict=True)
    with attempt.publishing() as (session, job):
        session.get_one(SealedScore, project.id).result = result
        session.add_all(
            SealedSlide(
                slide_id=slide.id,
                label=names[scheme.classes.index(slide.label)],
                prediction=names[label],
                probabilities=probabilities,
            )
            for slide, label, probabilities in graded
            if slide.label
        )
        audit_log.record(
            session, job.user, "sealed-set.scored", project, job.id, round=round_.number
        )
