"""The learning curves, and what each round did."""

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.evaluation.tables import metric_name
from pathal.reports.html.page import Section, Table
from pathal.reports.study_report.figures import learning_curves
from pathal.reports.wording import NOTHING, counts, estimate
from pathal.study.models.rounds import Round
from pathal.study.rounds.service import comparable_rounds


def rounds_sections(session: Session, project: Project, last: Round | None) -> list[Section]:
    every = comparable_rounds(session, project, last)
    rounds = [each for each in every if last is None or each.number <= last.number]
    if not rounds:
        return []
    results = {round_.number: round_.metrics for round_ in rounds if round_.metrics}
    metric, scores, work = metric_name(rounds[-1].scheme), [], []
    for round_, result in zip(rounds, results.values(), strict=True):
        number, test, score = str(round_.number), result.test, result.test.score
        tested = (score.slides if score else 0, test.unread, test.disputed, test.excluded)
        value = estimate(score.value, score.low, score.high) if score else NOTHING
        scores.append([*counts(number, result.readings_used, *tested), value])
        sets = (result.informative, result.confident, result.noisy, result.returned)
        encoder = round_.encoding.encoder if round_.encoding else "imported"
        strategy = round_.settings.strategy if result.informative else NOTHING
        work.append([*counts(number, *sets), strategy, round_.settings.learner_name, encoder])

    scored = [score.slides for each in results.values() if (score := each.test.score)]
    points = [
        "The rounds share a test set, so the overlap of two intervals is no test of a difference. "
        "Choosing a round by its test score makes that score optimistic."
    ]
    if len(set(scored)) > 1:
        points.append(
            "The rounds were scored on different numbers of slides. A hollow mark is of a test "
            "set that differs too much from the last round's to be compared with it."
        )
    if later := len(every) - len(rounds):
        points.append(f"Later rounds, which were also scored and are not shown: {later:,}.")
    if any(result.test.without_patient_id for result in results.values()):
        points.append("Without patient ids the scores may be optimistic.")
    tested_header = ["Scored", "Unread", "Disputed", "Excluded", f"{metric} (95% interval)"]
    sets_header = ["Queued", "Pseudo-labelled", "Flagged", "Returned from the pool"]
    section = Section(
        "Learning curves",
        "Each round's model on the test set. Readings are those of training slides, and include "
        "imported labels.",
        learning_curves(results, metric) if scored[1:] else None,
        [
            Table(["Round", "Readings", *tested_header], scores),
            Table(["Round", *sets_header, "Strategy", "Learner", "Encoder"], work),
        ],
        points,
    )
    return [section]
