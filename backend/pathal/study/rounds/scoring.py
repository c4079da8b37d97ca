"""A model's score on held-out slides."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from uuid import UUID

from pathal.core import metrics
from pathal.core.labels import LabelScheme
from pathal.study.models.labels import LabelState
from pathal.study.models.scores import HeldOutResult
from pathal.study.models.slides import SlideState
from pathal.study.rounds.snapshot import SlideRecord


def score_held_out(
    slides: Sequence[SlideRecord], answers: Mapping[UUID, tuple[int, float]], scheme: LabelScheme
) -> HeldOutResult:
    """`answers` has the model's class and confidence for each slide that it has graded."""
    predicted = {slide_id: label for slide_id, (label, _) in answers.items()}
    scored = [slide for slide in slides if slide.label and slide.id in predicted]

    def score(part: Sequence[SlideRecord]) -> metrics.Score | None:
        truth = [scheme.classes.index(slide.label) for slide in part]
        guesses = [predicted[slide.id] for slide in part]
        return metrics.score(truth, guesses, [slide.patient_id for slide in part], scheme)

    def by(name_of: Callable[[SlideRecord], str | None]) -> dict[str, metrics.Score]:
        parts = defaultdict(list)
        for slide in scored:
            if name := name_of(slide):
                parts[name].append(slide)
        return {name: result for name in sorted(parts) if (result := score(parts[name]))}

    states = [slide.label_state for slide in slides if slide.usable]
    pending = sum(slide.state == SlideState.PENDING for slide in slides)
    return HeldOutResult(
        score=score(scored),
        slides=len(slides),
        unread=states.count(LabelState.UNLABELLED) + pending,
        disputed=states.count(LabelState.DISPUTED),
        excluded=len(slides) - len(states) - pending,
        without_patient_id=sum(not slide.has_patient_id for slide in slides),
        by_site=by(lambda slide: slide.site),
        by_scanner=by(lambda slide: slide.scanner),
        calibration=metrics.calibration(
            [answers[slide.id][1] for slide in scored],
            [scheme.classes[predicted[slide.id]] == slide.label for slide in scored],
        ),
    )
