"""How well readers agree, and what review found. Readers are numbered, not named."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import count

from sqlalchemy import func, select

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.agreement import Agreement, double_read_agreement
from pathal.reports.dashboard.questions import QuestionProgress, question_progress
from pathal.reports.dashboard.review_yield import review_summary
from pathal.reports.html.page import Section, Table
from pathal.reports.reader_study import studies_of, study_view
from pathal.reports.wording import NOTHING, counts, estimate, shown
from pathal.study.models.labelling import Assignment, Outcome, Purpose, QueueEntry, Reading
from pathal.study.questions.asked import first_question


def reader_sections(session: Session, project: Project, until: datetime) -> Iterator[Section]:
    """Of the readings that were asked for before `until`."""
    asked = QueueEntry.created_at < until
    overall, by_pair = double_read_agreement(session, project, asked)
    numbers: dict[str, int] = defaultdict(count(1).__next__)
    kappa = (
        "Quadratic weighted kappa" if first_question(project).scheme.ordered else "Cohen's kappa"
    )
    columns = ["Pairs", f"{kappa} (95% interval)", "The same label"]

    def pair(names: tuple[str, str]) -> str:
        return f"Readers {numbers[names[0]]} and {numbers[names[1]]}"

    rows = [_agreement("All readers", overall)] if by_pair[1:] else []
    rows += [_agreement(pair(each.readers), each) for each in by_pair]
    readers, grades = session.execute(
        select(func.count(Reading.user_id.distinct()), func.count())
        .join_from(Reading, Assignment)
        .join(QueueEntry)
        .where(Reading.project_id == project.id, Reading.stands(), asked)
        .where(Reading.outcome == Outcome.GRADED, Reading.purpose != Purpose.REVIEW)
    ).one()
    text = f"Readers: {readers:,}. Grades that they gave: {grades:,}."
    if overall.pairs:
        text += " Agreement is between first, blind readings of a random share of the queue."
        text += " Rounds queue hard slides, so it may be lower than over the whole cohort."
        yield Section("Reader agreement", text, tables=[Table(["Between", *columns], rows)])
    elif readers:
        yield Section("Reader agreement", f"{text} No slide was read twice at random.")

    for study in reversed(studies_of(session, project)):
        if study.round.job.created_at >= until:
            continue
        rows, groups = [], study_view(session, study).groups
        for group in groups:
            kind = f"{group.group.capitalize()} slides"
            rows.append(_agreement(f"{kind}: All readers", group.all_readers))
            rows.append(_agreement(f"{kind}: All readers and the label", group.all_with_label))
            for one in group.with_label:
                rows.append(_agreement(f"{kind}: Reader {numbers[one.reader]} and the label", one))
            for two in group.between_readers:
                rows.append(_agreement(f"{kind}: {pair(two.readers)}", two))
        text = "Blind readings of slides that the round found easy, hard or noisy."
        if not_blind := sum(group.not_blind for group in groups):
            text += f" Admins, who could have looked up the label, gave {not_blind:,} of them."
        yield Section(
            f"Reader study of round {study.round.number}",
            text,
            tables=[Table(["Between", *columns], rows)],
        )


def review_sections(session: Session, project: Project, until: datetime) -> list[Section]:
    summary = review_summary(session, project, until)
    kinds = {"Flagged": summary.flagged, "Random controls": summary.controls}
    if summary.held_out.reviewed:
        kinds["Held out, drawn at random"] = summary.held_out
    if not (summary.disputes_settled or any(kind.reviewed for kind in kinds.values())):
        return []
    rows = [
        [*counts(name, kind.reviewed, kind.corrected, kind.excluded), shown(kind.rate)]
        for name, kind in kinds.items()
    ]
    text = (
        "A reviewer grades a slide before pathal shows its label, or why it was queued. The share "
        "corrected leaves out excluded slides, and has an exact binomial interval. "
        f"Disputes settled: {summary.disputes_settled:,}."
    )
    if summary.error_rate:
        text += (
            f" Estimated share of training labels that were wrong: {shown(summary.error_rate)}. "
            f"For the labels that were not flagged, it rests on {summary.controls.reviewed:,} "
            "random controls."
        )
    if summary.audit:
        text += f" Round {summary.audit.round}: {summary.audit.text}"
    header = ["Labels", "Reviewed", "Corrected", "Excluded", "Share corrected (95% interval)"]
    return [Section("Review yield", text, tables=[Table(header, rows)])]


def _agreement(name: str, found: Agreement) -> list[str]:
    exact = NOTHING if found.exact is None else f"{found.exact:.3f}"
    return [*counts(name, found.pairs), estimate(found.kappa, found.low, found.high), exact]


def question_sections(session: Session, project: Project) -> Iterator[Section]:
    """None until a further question has an answer."""
    asked = [
        each for each in question_progress(session, project)[1:] if each.answered or each.disputed
    ]
    if asked:
        header = ["Question", "Answered", "Disputed", "Pairs", "Agreement (95% interval)"]
        yield Section(
            "Further questions",
            "Agreement is between first, blind readings of a random share of the queue: Cohen's "
            "kappa for classes, weighted quadratically for grades, and Lin's concordance for "
            "numbers. A case counts once. Later rounds' answers are counted too.",
            tables=[Table(header, list(map(_question_row, asked)))],
        )


def _question_row(question: QuestionProgress) -> list[str]:
    pairs, figure = 0, NOTHING
    if classes := question.agreement:
        pairs, figure = classes.pairs, estimate(classes.kappa, classes.low, classes.high)
    if numbers := question.number_agreement:
        pairs, figure = numbers.pairs, estimate(numbers.concordance, numbers.low, numbers.high)
    name = f"{question.title} ({question.subject}s)"
    return [*counts(name, question.answered, question.disputed, pairs), figure]
