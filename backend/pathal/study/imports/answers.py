"""A manifest's cell as the answer to a question."""

from contextlib import suppress

from pathal.core.errors import PathalError
from pathal.core.questions import FLAG_SCHEME
from pathal.sources.manifests.cells import MISSING, UNKNOWN, read_flag
from pathal.sources.manifests.tables import parse_number
from pathal.study.questions.values import Meanings, Value

MAX_TEXT_LENGTH = 1000


def read_answer(meanings: Meanings, cell: str) -> str | None:
    """In the words in which it is stored. None for an empty cell."""
    question = meanings.question
    if question.kind == "flag":
        flag = read_flag(cell, question.title)
        return None if flag is None else FLAG_SCHEME.classes[flag]
    if question.kind == "text":
        if len(cell) > MAX_TEXT_LENGTH:
            raise PathalError(f"'{question.title}' takes up to {MAX_TEXT_LENGTH:,} characters.")
        return None if cell.casefold() in MISSING else " ".join(cell.split())
    if question.kind == "number":
        with suppress(PathalError):  # The question has a better message.
            cell = str(parse_number(cell.removesuffix(question.unit or "")))
    try:
        value = meanings.parse(cell)
    except PathalError:
        if cell.casefold() in (MISSING if question.kind == "class" else UNKNOWN):
            return None
        raise
    return value.gleason or value.text


def stored_value(meanings: Meanings, answer: str) -> Value:
    """A number stands even if its question's limits have changed since."""
    return Value(answer) if meanings.kind == "number" else meanings.parse(answer)
