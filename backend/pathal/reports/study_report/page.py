from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import func, select

from pathal.core.evaluation import Evaluation
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.reports.about_model import training_data
from pathal.reports.goal import goal_view
from pathal.reports.html.page import Section, render_page
from pathal.reports.settings_used import option_tables, round_tables
from pathal.reports.site_check import RoundEvaluation, evaluate_round
from pathal.reports.study_report.accuracy import accuracy_sections, area_sections, sealed_sections
from pathal.reports.study_report.cohort import cohort_sections
from pathal.reports.study_report.final_labels import goal_sections, spot_check_sections
from pathal.reports.study_report.methods import methods_section
from pathal.reports.study_report.people import question_sections, reader_sections, review_sections
from pathal.reports.study_report.rounds import rounds_sections
from pathal.reports.study_report.site_check import site_check_sections
from pathal.reports.study_report.summary import summary_section
from pathal.reports.study_report.tripod import tripod_section
from pathal.study.goals.service import present_goal
from pathal.study.models.rounds import Round
from pathal.study.rounds.held_out import evaluation_of, scored_sealed_slides
from pathal.study.samples.sealed_set import sealed_set


def study_report(session: Session, project: Project, round_: Round | None) -> str:
    """Of the study up to `round_`. What later rounds asked for, or changed, is left out."""
    until = _end_of(session, round_)
    goal = present_goal(session, project)
    view = goal and goal_view(session, goal)
    if view and round_ and until and not (view.sample and view.sample.round <= round_.number):
        view = None  # The goal's labels are a later model's.
    found = evaluate_round(session, round_) if round_ else None
    on_sealed = evaluation_of(session, scored_sealed_slides(session, round_)) if round_ else None
    sections = [
        *(goal_sections(session, goal, view) if goal and view else ()),
        *cohort_sections(session, project, round_),
        *(_of_model(session, round_, found, on_sealed) if round_ and found else ()),
        *rounds_sections(session, project, round_),
        *([] if round_ else sealed_sections(session, project, None, None)),
        *spot_check_sections(session, project, round_),
        *reader_sections(session, project, until or now()),
        *question_sections(session, project),
        *review_sections(session, project, until or now()),
        Section(
            "Settings and versions",
            "Only the settings that had an effect. A held-out share is for the patients whose set "
            "the manifest did not name.",
            tables=[
                *option_tables(session, project, until or now()),
                *(round_tables(session, round_) if round_ else []),
            ],
        ),
    ]
    sentence = view.sentence if view else None
    summary = summary_section(sentence, round_, found, sealed_set(session, project), on_sealed)
    scope = f", of the study up to round {round_.number}" if round_ else ""
    return render_page(
        f"Study report: {project.name}",
        f"Written on {now():%Y-%m-%d}{scope}. A slide is one image, of whatever size.",
        [summary, *sections, tripod_section(sections)],
    )


def _end_of(session: Session, round_: Round | None) -> datetime | None:
    """When the next round to train a model of the same question was launched, if one was."""
    if round_ is None:
        return None
    later = Round.question_id == round_.question_id, Round.number > round_.number
    launched = select(func.min(Job.created_at)).join_from(Round, Job)
    return session.scalar(launched.where(*later, Round.folder.is_not(None)))


def _of_model(
    session: Session, round_: Round, found: RoundEvaluation, on_sealed: Evaluation | None
) -> Iterator[Section]:
    yield methods_section(round_)
    yield training_data(session, round_)
    yield from sealed_sections(session, round_.project, round_, on_sealed)
    yield from accuracy_sections(session, round_, found.test)
    yield from area_sections(session, round_)
    if found.training:
        yield from site_check_sections(found.training, round_.scheme)
