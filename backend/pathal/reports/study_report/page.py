from collections.abc import Iterator, Sequence

from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.about_model import sealed_score, settings_tables, training_data
from pathal.reports.goal import goal_view
from pathal.reports.html.page import Section, Table, render_page
from pathal.reports.study_report.accuracy import accuracy_sections
from pathal.reports.study_report.areas import area_sections
from pathal.reports.study_report.cohort import cohort_sections
from pathal.reports.study_report.figures import learning_curves
from pathal.reports.study_report.final_labels import goal_sections, spot_check_sections
from pathal.reports.study_report.people import reader_sections, review_section
from pathal.reports.study_report.questions import question_sections
from pathal.reports.wording import NOTHING, counts, estimate, facts
from pathal.study.goals.service import present_goal
from pathal.study.models.rounds import Round
from pathal.study.rounds.service import comparable_rounds


def study_report(session: Session, project: Project, round_: Round | None) -> str:
    """The scores are those of `round_`. All else is the project as it stands."""
    headline = "No round has trained a model yet."
    if round_ and round_.metrics:
        headline = f"Round {round_.number}: {round_.metrics.test.describe()}"
    if (goal := present_goal(session, project)) and (sentence := goal_view(session, goal).sentence):
        headline = f"{sentence} {headline}"
    lead = f"Written on {now():%Y-%m-%d}. {headline}"
    sections = list(_sections(session, project, round_))
    return render_page(f"Study report: {project.name}", lead, sections)


def _sections(session: Session, project: Project, round_: Round | None) -> Iterator[Section]:
    if goal := present_goal(session, project):
        yield from goal_sections(session, goal)
    yield from cohort_sections(session, project)
    if done := comparable_rounds(session, project, round_):
        yield _rounds(done)
    if round_:
        yield training_data(session, round_)
        yield from accuracy_sections(session, round_)
        yield from area_sections(session, round_)
    yield from sealed_score(session, project)
    yield from spot_check_sections(session, project)
    yield from reader_sections(session, project)
    yield from question_sections(session, project)
    yield review_section(session, project)
    options = facts("Project", project.options.model_dump(exclude={"instructions"}))
    yield Section(
        "Settings and versions", tables=[options, *(settings_tables(round_) if round_ else [])]
    )


def _rounds(rounds: Sequence[Round]) -> Section:
    results = {round_.number: round_.metrics for round_ in rounds if round_.metrics}
    metric = "QWK" if rounds[-1].scheme.ordered else "accuracy"
    scores, work = [], []
    for round_, result in zip(rounds, results.values(), strict=True):
        number, test, score = str(round_.number), result.test, result.test.score
        tested = (score.slides if score else 0, test.unread, test.disputed, test.excluded)
        value = estimate(score.value, score.low, score.high) if score else NOTHING
        scores.append([*counts(number, result.readings_used, *tested), value])
        sets = (result.informative, result.confident, result.noisy, result.returned)
        encoder = round_.encoding.encoder if round_.encoding else "imported"
        work.append([*counts(number, *sets), round_.settings.strategy, encoder])
    text = (
        "Each round's model on the test set, with 95% intervals that respect patients. Readings "
        "include imported labels. Choosing a round by its test score makes that score optimistic."
    )
    if any(result.test.without_patient_id for result in results.values()):
        text += " Without patient ids the scores may be optimistic."
    tested_header = ["Scored", "Unread", "Disputed", "Excluded", f"Test {metric} (95% interval)"]
    sets_header = ["Queued", "Pseudo-labelled", "Flagged", "Returned from the pool"]
    return Section(
        "Learning curves",
        text,
        learning_curves(results, metric) if any(round_.folder for round_ in rounds) else None,
        [
            Table(["Round", "Readings", *tested_header], scores),
            Table(["Round", *sets_header, "Strategy", "Encoder"], work),
        ],
    )
