"""A round's model, described in Markdown for whoever is given its file."""

import re
from collections.abc import Iterator

from pathal.core.evaluation import Evaluation
from pathal.core.evaluation.groups import SCANNER, SITE
from pathal.platform.database import Session
from pathal.reports.about_model import sealed_text, training_data
from pathal.reports.evaluation import tables
from pathal.reports.html.page import Section, Table
from pathal.reports.settings_used import round_tables
from pathal.reports.site_check import evaluate_round
from pathal.sources.imaging.formats import file_hash
from pathal.study.models.rounds import Round
from pathal.study.rounds.held_out import evaluation_of, scored_sealed_slides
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
    found, sealed = evaluate_round(session, round_), sealed_text(session, project, round_)
    on_sealed = evaluation_of(session, scored_sealed_slides(session, round_))
    sections = [
        training_data(session, round_),
        Section(
            "Test score",
            f"{test.describe()} Intervals respect patients.",
            tables=_score_tables(found.test),
            warnings=[warning.text for warning in found.warnings],
        ),
        *([Section("Sealed set", sealed, tables=_score_tables(on_sealed))] if sealed else []),
        Section("Settings", tables=round_tables(session, round_)),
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


def _score_tables(found: Evaluation | None) -> list[Table]:
    """Scores by other columns are left to the study report."""
    if found is None:
        return []
    places = (part for part in found.breakdowns if part.column in (SITE, SCANNER))
    by_place = [tables.breakdown_table(part, found.scores, found.scheme) for part in places]
    return [tables.agreement_table(found), tables.auroc_table(found), *by_place]


def _blocks(section: Section) -> Iterator[str]:
    yield f"## {section.title}"
    yield from map(_plain, (section.text, *section.warnings))
    for table in section.tables:
        rows = [[_plain(cell) for cell in row] for row in table.rows]
        yield Table(list(map(_plain, table.header)), rows, table.numeric).as_markdown()
    yield "\n".join(f"- {point}" for point in section.points)


def _plain(text: str) -> str:
    """Names of classes and sites are the user's text, and must not become markup."""
    markup = r"[\\`*\[\]|~&$]|<(?! )|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(markup, r"\\\g<0>", " ".join(text.split()))
