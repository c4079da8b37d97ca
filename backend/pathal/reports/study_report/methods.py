"""How a round's model was built and scored, in the words that a paper's methods need."""

from pathal.reports.html.page import Section
from pathal.study.models.rounds import Round

_SPLIT = (
    "Use of the data: each patient, with all of their slides, is in one set for good. Unless the "
    "manifest named it, the set was drawn at random, within each site if there are any. Scores on "
    "such a draw are internal validation, and say nothing of another hospital. Test and sealed "
    "slides were never trained on, pseudo-labelled or used to tune or stop training."
)
_BLINDING = (
    "Blinding: a reader's first answer is given without the model's answer, another label, or the "
    "reason why the slide was queued. Admins can look those up. Nothing is known of how imported "
    "labels were made."
)
_MEASURES = (
    "Measures: agreement with people's labels, sensitivity, specificity and predictive values, the "
    "area under the ROC curve (AUROC), and calibration. Slides count alike, so a patient with more "
    "slides weighs more, except in the figures per patient. A 95% interval takes its variance from "
    "a jackknife that leaves out one patient at a time, and is Wilson's for the number of "
    "independent trials with that variance; a calibration slope's is Student's. No interval is "
    "adjusted for the number of comparisons."
)


def methods_section(round_: Round) -> Section:
    points = [_SPLIT, _BLINDING, _predictors(round_), _model(round_), _output(round_), _MEASURES]
    return Section("Methods", points=points)


def _predictors(round_: Round) -> str:
    if round_.settings.engine == "finetune":
        source = "the pixels of a slide's patches"
    else:
        origin = f"a frozen {round_.encoding.encoder} encoder" if round_.encoding else "the lab"
        source = (
            f"features from {origin}, standardised and reduced to at most 256 dimensions on the "
            "training set"
        )
    return f"Predictors: {source}. No site, patient or other column is a predictor."


def _model(round_: Round) -> str:
    settings = round_.settings
    kind = settings.learning.title.lower()
    if settings.engine == "finetune":
        kind = f"a fine-tuned {settings.recipe.network} with attention over patches"
    elif settings.learner_name == "kernel":
        kind = (
            "kernel ridge regression, with patch detectors where a slide has several patches, "
            "tuned and calibrated by cross-validation on the training labels"
        )
    checksum = f" Its file's SHA-256 is {round_.model_sha256}." if round_.model_sha256 else ""
    return (
        f"Model: {kind}. The manual's page on the method has each step. Slides were not resampled "
        f"or weighted by class. 'pathal model' exports the model.{checksum}"
    )


def _output(round_: Round) -> str:
    rule = "the likeliest class"
    if round_.scheme.ordered:
        rule = "the median" if round_.settings.learning.gives_median_grade else "the rounded mean"
        rule += " of those grades"
    return (
        f"Output: a probability for each class, and a label, which is {rule}. No threshold was "
        "fitted, and nothing was recalibrated on held-out slides."
    )
