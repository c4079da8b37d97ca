"""What a reader of the report sees first."""

from pathal.core.evaluation import Evaluation
from pathal.reports.evaluation.sections import FEW_PATIENTS
from pathal.reports.evaluation.tables import commonest, metric_name
from pathal.reports.html.page import Section, Table
from pathal.reports.site_check import RoundEvaluation
from pathal.reports.wording import counts, shown
from pathal.study.models.rounds import Round
from pathal.study.samples.schemas import SealedSet


def summary_section(
    sentence: str | None,
    round_: Round | None,
    found: RoundEvaluation | None,
    sealed: SealedSet,
    on_sealed: Evaluation | None,
) -> Section:
    """`sentence` is that of a goal that is met."""
    if round_ is None or round_.metrics is None or found is None:
        return Section("Summary", f"{sentence or ''} No round has trained a model yet.".strip())
    both = {"Sealed set": on_sealed, "Test set": found.test}
    sets = {name: own for name, own in both.items() if own}
    points = [
        f"The {name.lower()} has only {own.patients:,} patients, so its figures are uncertain."
        for name, own in sets.items()
        if own.patients < FEW_PATIENTS
    ]
    results = {"sealed": sealed.result if on_sealed else None, "test": round_.metrics.test}
    for name, own in results.items():
        if own and (own.unread or own.disputed or own.excluded or own.without_patient_id):
            points.append(f"Of the {name} set: {own.describe()}")
    if on_sealed:
        points.append("Publish the sealed set's figures: the test set was seen after every round.")
    elif sealed.result and sealed.round != round_.number:
        points.append(
            f"The sealed set was scored with round {sealed.round}'s model: see its report."
        )
    if not sets:
        points.append(
            f"No held-out slide was graded, so round {round_.number}'s model has no score."
        )
    return Section(
        "Summary",
        sentence or "",
        tables=[_headlines(round_, sets)] if sets else [],
        points=points,
        warnings=[warning.text for warning in found.warnings],
    )


def _headlines(round_: Round, sets: dict[str, Evaluation]) -> Table:
    every, several = sets.values(), len(round_.scheme.classes) > 2
    shares = (commonest(own.per_slide.agreement) for own in every if own.per_slide.agreement)
    rows = [
        counts("Patients", *(own.patients for own in every)),
        counts("Slides", *(own.per_slide.count for own in every)),
        ["Share of the commonest label", *(f"{share:.3f}" for share in shares)],
        [metric_name(round_.scheme), *(shown(own.scores.score) for own in every)],
        ["Balanced accuracy", *(shown(own.scores.balanced_accuracy) for own in every)],
        ["Mean AUROC" if several else "AUROC", *(shown(own.scores.auroc) for own in every)],
    ]
    return Table([f"Round {round_.number}'s model, per slide (95% interval)", *sets], rows)
