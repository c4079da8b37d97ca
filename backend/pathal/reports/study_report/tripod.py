"""Which items of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378) a report covers."""

from collections.abc import Sequence
from typing import NamedTuple

from pathal.reports.html.page import Section, Table
from pathal.reports.wording import NOTHING


class _Item(NamedTuple):
    number: str
    topic: str
    section: str  # The title of the one that covers it.
    lacks: str = ""


_ITEMS = (
    _Item("6a", "Setting", "By Site", "The kind and place of each centre"),
    _Item("7", "Data preparation", "Flow of slides", "How slides were cut, stained and scanned"),
    _Item("8a", "Outcome", "Cohort", "Its definition, and how imported labels were made"),
    _Item("8b", "Assessors", "Reader agreement", "Their qualifications"),
    _Item("8c", "Blinding", "Methods", "The blinding of imported labels"),
    _Item("9a, 9b, 12b", "Predictors", "Methods", "Why this encoder was chosen"),
    _Item("11", "Missing data", "Flow of slides", "Slides that were never imported"),
    _Item("12a", "Use of the data", "Methods"),
    _Item("12c", "Model building", "Methods", "The rationale"),
    _Item("12d, 23b", "Differences between centres", "By Site"),
    _Item("12e", "Measures", "Methods", "Any measure of clinical utility"),
    _Item("12f, 24", "Updating after evaluation", "Methods"),
    _Item("12g, 15", "The model's output", "Methods"),
    _Item("13", "Class imbalance", "Methods"),
    _Item("16, 20c", "Training against test data", "Cohort", "Demographics, unless kept"),
    _Item("20a", "Flow", "Flow of slides"),
    _Item("20b", "Characteristics", "Cohort", "Dates, treatments and demographics"),
    _Item("21", "Numbers in each analysis", "Training data"),
    _Item("22", "The full model", "Methods", "Where its file can be had"),
    _Item("23a", "Performance", "Sensitivity and specificity", "Key subgroups, unless kept"),
)
_FOR_AUTHORS = (
    "1 to 4 (title, abstract, background and objectives), 5 (sources and dates), 6b and 6c "
    "(eligibility and treatments), 9c (assessors of predictors), 10 (sample size), 14 (fairness), "
    "17 to 19 (ethics, open science and patients' involvement) and 25 to 27 (discussion)"
)


def tripod_section(sections: Sequence[Section]) -> Section:
    titles = {section.title for section in sections}

    def row(item: _Item) -> list[str]:
        if item.section not in titles:
            return [item.number, item.topic, "Not covered", "All of it"]
        return [item.number, item.topic, item.section, item.lacks or NOTHING]

    header = ["TRIPOD+AI item", "Topic", "In this report", "Left to the authors"]
    return Section(
        "Reporting checklist",
        "The items are those of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378).",
        tables=[Table(header, list(map(row, _ITEMS)), numeric=False)],
        points=[f"Only the authors can supply items {_FOR_AUTHORS}."],
    )
