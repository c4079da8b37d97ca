"""A round's model, described in Markdown for whoever is given its file."""

import re
from collections.abc import Iterator

from pathal.platform.database import Session
from pathal.reports.about_model import score_table, sealed_score, settings_tables, training_data
from pathal.reports.html.page import Section, Table
from pathal.sources.imaging.formats import file_hash
from pathal.study.models.rounds import Round
from pathal.study.rounds.model_file import model_file

_LIMITS = (
    "This model is for research. It is not a medical device.",
    "Its score says nothing of other sites, scanners or stains. Measure it on your own slides.",
    "It gives any tissue one of its labels.",
    "Its probabilities are calibrated only if it comes from `auto` with the frozen engine.",
)
_PRIVACY = {
    1: "It may hold the features, but not the names, of its training slides.",
    2: "It stores no slide's features, but the weights of a very small class resemble its slides.",
}


def model_card(session: Session, round_: Round) -> str:
    assert round_.metrics is not None
    project, test = round_.project, round_.metrics.test
    sections = [
        training_data(session, round_),
        Section(
            "Test score",
            f"{test.describe()} Intervals respect patients.",
            tables=score_table(test),
        ),
        *sealed_score(session, project),
        Section("Settings", tables=settings_tables(round_)),
        Section("Limits", points=(*_LIMITS, _PRIVACY[round_.model_format or 1])),
    ]
    inputs = "FOLDER" if round_.encoding else "--features FEATURES"
    blocks = [
        f"# {_plain(project.name)}, round {round_.number}",
        f"Made by pathal on {round_.job.finished_at:%Y-%m-%d}. "
        f"It answers '{_plain(round_.question.title)}' with {_plain(round_.scheme.describe())}.",
        f"    pathal predict {inputs} --model FILE.safetensors --out grades.csv",
        f"The file's SHA-256 is `{file_hash(model_file(session.settings, round_))}`.",
        *(block for section in sections for block in _blocks(section)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(section: Section) -> Iterator[str]:
    yield f"## {section.title}"
    yield _plain(section.text)
    for table in section.tables:
        rows = [[_plain(cell) for cell in row] for row in table.rows]
        yield Table(table.header, rows, table.numeric).as_markdown()
    yield "\n".join(f"- {point}" for point in section.points)


def _plain(text: str) -> str:
    """Names of classes and sites are the user's text, and must not become markup."""
    markup = r"[\\`*\[\]|~&$]|<(?! )|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(markup, r"\\\g<0>", " ".join(text.split()))
