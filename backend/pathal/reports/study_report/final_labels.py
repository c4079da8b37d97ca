"""What is known of the model's labels: a goal's bound, and spot checks."""

from collections import Counter
from collections.abc import Iterator

from sqlalchemy import select

from pathal.core.labels import LabelScheme, class_name
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.goal import GoalView, sample_view
from pathal.reports.html.page import Section, Table
from pathal.reports.spot_checks import spot_checks
from pathal.reports.tables.final import Finisher
from pathal.reports.tables.slides import slides_table
from pathal.reports.wording import counts, estimate, facts, shown
from pathal.study.models.draws import Sample, SampleKind
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.rounds import Round

_SOURCES = {
    "readers": "Readers",
    "review": "A reviewer's verdict",
    "imported": "Imported, and taken as read",
    "model": "The model",
}


def goal_sections(session: Session, goal: ProjectGoal, view: GoalView) -> Iterator[Section]:
    if view.sentence is None:
        yield Section(
            "Final labels",
            f"The goal is not met, so no bound holds yet. It is: {view.aim.lower()}. People have "
            f"labelled {view.by_people:,} of {view.slides:,} slides.",
        )
        return
    final = slides_table(session, goal.project, finisher=Finisher(goal=goal.number)).rows(session)
    sources = Counter(str(slide.final_source) for slide in final)
    by_source = [counts(words, sources[source]) for source, words in _SOURCES.items()]
    yield Section(
        "Final labels",
        f"{view.sentence} Beside any imported labels, the study took {view.readings:,} readings.",
        tables=[Table(["Source", "Final labels"], by_source), *_sample_table(view)],
        points=list(_method(session, goal, view)),
    )
    yield _class_shares(view, goal.question.scheme)


def _class_shares(view: GoalView, scheme: LabelScheme) -> Section:
    rows, warnings = [], []
    for each in view.class_shares:
        name, own = class_name(scheme, each.name), each.labelled / max(1, view.slides)
        corrected = estimate(each.share, each.low, each.high) if view.by_model else f"{own:.3f}"
        rows.append([*counts(name, each.labelled), f"{own:.3f}", corrected])
        if own < each.low - 1e-9:
            warnings.append(
                f"The final labels have too few of {name}: {own:.1%}, where reading every slide "
                f"would give {each.low:.1%} to {each.high:.1%}. Report the corrected share."
            )
    return Section(
        "Each class's share of the cohort",
        "The corrected share is what reading every slide would give, by the errors that the sample "
        "found in the model's labels. Its interval is approximate. It is about these slides, and "
        "not about the patients that they stand for.",
        tables=[Table(["Class", "Final labels", "Share", "Corrected share (95% interval)"], rows)],
        warnings=warnings,
    )


def _sample_table(view: GoalView) -> Iterator[Table]:
    if sample := view.sample:
        found = {
            "Model": f"Round {sample.round}'s",
            "Attempt": sample.attempt,
            "Drawn from": f"{sample.population:,}",
            "Drawn": f"{sample.size:,}",
            "Seed": sample.seed,
            "Answered": f"{view.sample_answered:,}",
            "Of those, against the model": f"{view.sample_against:,}",
            "One-sided 95% bound, over the final labels": f"{view.bound:.2%}",
        }
        yield facts("Sample", found)


def _method(session: Session, goal: ProjectGoal, view: GoalView) -> Iterator[str]:
    if not view.sample:
        return
    yield (
        f"The model was frozen, and then the sample was drawn: {view.sample.design} Only first, "
        "blind answers count for it. A slide that got no grade, or a later label that differs, "
        "counts against it."
    )
    yield (
        "The unread slides were ordered from the model's surest. Its labels were accepted down "
        "that order until the sample had shown more errors than the bound allows, and people read "
        "all the rest. So the whole sample may have a higher share of errors than the bound."
    )
    yield (
        "The bound is exact (hypergeometric), and rests on the draw alone: it holds however alike "
        "a patient's slides are, and allows for every look and every attempt."
    )
    if view.error != "missed" and view.bound and view.by_model:
        most = min(view.by_model, int(view.bound * view.slides + 1e-6))
        yield (
            f"A person's label counts as right. So the bound allows {most:,} errors, which is "
            f"{most / view.by_model:.1%} of the model's own {view.by_model:,} labels."
        )
    yield (
        "It is about agreement with readers, who can be wrong too. It says nothing of other "
        "cohorts, or of any one site or patient, and the errors may all fall on one class."
    )
    samples = select(Sample).filter_by(project_id=goal.project_id, kind=SampleKind.GOAL)
    for earlier in map(sample_view, session.scalars(samples.order_by(Sample.id)).all()[:-1]):
        yield f"An earlier attempt, with round {earlier.round}'s model: {earlier.design}"


def spot_check_sections(
    session: Session, project: Project, last: Round | None
) -> Iterator[Section]:
    for number, check in enumerate(reversed(spot_checks(session, project)), 1):
        if last and check.round > last.number:
            continue
        tallies = {
            "Differ from the first reading": check.differences,
            "Errors, after any second look": check.errors,
            "Missed cancers": check.missed_cancers,
            "Wrongly cleared": check.wrongly_cleared,
            "Errors among pseudo-labels": check.pseudo_label_errors,
        }
        rows = [
            [*counts(name, tally.count, tally.of), shown(tally.rate)]
            for name, tally in tallies.items()
            if tally
        ]
        seed = "" if check.seed is None else f" with seed {check.seed}"
        yield Section(
            f"Spot check {number}",
            f"{check.sampled:,} of the {check.model_graded:,} slides that only round "
            f"{check.round}'s model had graded, drawn uniformly{seed}. Unanswered: "
            f"{check.unanswered:,}. Not read blind, given no grade or erased: "
            f"{check.not_counted:,}. Errors that rest on one reader, and may be that reader's: "
            f"{check.unconfirmed:,}.",
            tables=[Table(["The model's labels", "Found", "Of", "Share (95% interval)"], rows)],
        )
