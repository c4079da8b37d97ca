"""A generated project of any size in the middle of its study, with no slides behind it."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

import numpy as np
from sqlalchemy import insert, select, text

from pathal.platform.columns import Base, now
from pathal.platform.database import Database, Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.study.labelling import current_label
from pathal.study.models.labelling import Assignment, GivenAnswer, QueueEntry, Reading
from pathal.study.models.marks import Drawn, Mark
from pathal.study.models.slides import Case, KeptCell, Patient, Slide
from pathal.study.questions.asked import questions_of
from pathal_worker.encoding.store import FeatureStore, make_key
from tests.support.images import CLASSES

SLIDES_A_PATIENT = 4
SLIDES_A_CASE = 2
LABELLED_EVERY = 10  # In turn, such a slide has an imported label or a reader's.
EARLIER_READERS = 5
_FEATURE_FILES = 333  # Slides share them, or they would fill the disk.
_QUESTIONS = (
    {"key": "length", "title": "Length", "kind": "number"},
    {"key": "invasion", "title": "Invasion", "kind": "flag", "subject": "case"},
)


def slide_id(number: int) -> UUID:
    """In no order, as real ones are, but one can tell the number from it."""
    return UUID(int=(number * 0x9E3779B97F4A7C15 % 2**64) << 64 | number)


def true_label(slide: str) -> str:
    label: str = CLASSES[UUID(slide).int % 2**64 % len(CLASSES)]
    return label


def require(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise RuntimeError(f"{what}: found {found}, and expected {expected}.")


def make_study(lab: Any, slides: int, bag: tuple[int, int] = (1, 64), **options: object) -> Any:
    """With cases, further questions, a kept column, and readings that have marks.

    `bag` is the shape of a slide's features: its patches, and their width.
    """
    study = lab.project(**options)
    for question in _QUESTIONS:
        study.admin.post("questions", **question)
    for number in range(EARLIER_READERS):
        study.member(f"earlier-{number}")
    with lab.database.transaction() as session:
        _add_slides(session, slides, bag)
        _add_readings(session, range(0, slides, LABELLED_EVERY))
    analyse(lab.database)
    return study


def analyse(database: Database) -> None:
    """As PostgreSQL does by itself within a minute, and an import does for SQLite."""
    with database.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        on_sqlite = connection.dialect.name == "sqlite"
        connection.execute(text("PRAGMA optimize=0x10002" if on_sqlite else "VACUUM ANALYZE"))


def _insert(session: Session, table: type[Base], rows: Iterator[dict[str, Any]]) -> None:
    own = {"project_id": 1} if "project_id" in table.__table__.c else {}
    session.connection().execute(insert(table), [row | own for row in rows])


def _add_slides(session: Session, count: int, bag: tuple[int, int]) -> None:
    store, rng = FeatureStore(session.settings.features_folder), np.random.default_rng(0)
    keys = [make_key(number) for number in range(_FEATURE_FILES)]
    centres = 0.2 * rng.normal(size=(len(CLASSES), bag[1]))
    for number, key in enumerate(keys):
        features = rng.standard_normal(bag, np.float32) + centres[number % len(CLASSES)]
        store.write(key, features.astype(np.float16))
    same = {"state": "ready", "stale": False, "width": 1024 * bag[0], "height": 1024, "mpp": 0.5}
    same |= {"tissue_mm2": bag[0] / 4, "tissue_share": 1.0, "doubt": 0.0}
    boxes = [(1024 * number, 0, 1024) for number in range(bag[0])]
    patients, cases = (range(0, count, step) for step in (SLIDES_A_PATIENT, SLIDES_A_CASE))
    _insert(session, Patient, ({"identifier": f"P{n:07}"} for n in patients))
    _insert(
        session,
        Case,
        ({"identifier": f"C{n:07}", "patient_id": n // SLIDES_A_PATIENT + 1} for n in cases),
    )
    slides = (
        {"id": slide_id(n), "path": f"/generated/{n}", "file": f"{n:07}.svs", "patches": boxes}
        | {"patient_id": n // SLIDES_A_PATIENT + 1, "case_id": n // SLIDES_A_CASE + 1}
        | {"site": f"site {n // SLIDES_A_PATIENT % 5}", "feature_key": keys[n % len(keys)]}
        | {"content_hash": f"{n:064x}", "size_bytes": 10**8 + n}
        | same
        for n in range(count)
    )
    _insert(session, Slide, slides)
    years = (
        {"slide_id": slide_id(n), "heading": "year", "value": f"{2000 + n % 20}"}
        for n in range(count)
    )
    _insert(session, KeptCell, years)


def _add_readings(session: Session, numbers: range) -> None:
    """The database numbers each table's rows from 1, in this order."""
    project, earlier = session.get_one(Project, 1), now() - timedelta(days=1)
    first, length, invasion = questions_of(project)
    readers = session.scalars(select(User.id).where(User.name.startswith("earlier-"))).all()
    read, imported = numbers[::2], numbers[1::2]
    seats = [
        {"slide_id": slide_id(n), "user_id": readers[at % len(readers)]}
        for at, n in enumerate(read)
    ]
    done = {"purpose": "grading", "reason": "informative", "position": 0.5, "state": "done"}
    _insert(session, QueueEntry, (done | {"slide_id": slide_id(n)} for n in read))
    answered = {"state": "answered", "lease_expires_at": earlier}
    _insert(session, Assignment, (s | answered | {"entry_id": at} for at, s in enumerate(seats, 1)))

    def graded(number: int) -> dict[str, Any]:
        said = {"purpose": "grading", "outcome": "graded", "label": CLASSES[number % len(CLASSES)]}
        return said | {"slide_id": slide_id(number), "created_at": earlier, "blind": False}

    by_reader = {"blind": True, "seconds": 30, "fields": {"length": 3.0, "invasion": False}}
    _insert(
        session,
        Reading,
        (
            graded(n) | seats[at] | by_reader | {"assignment_id": at + 1}
            for at, n in enumerate(read)
        ),
    )
    _insert(session, Reading, map(graded, imported))
    labels = (
        {"reading_id": at, "question_id": first.id, "class_id": first.class_ids[n % len(CLASSES)]}
        for at, n in enumerate([*read, *imported], 1)
    )
    _insert(session, GivenAnswer, labels)
    for answer in (
        {"question_id": length.id, "value": "3"},
        {"question_id": invasion.id, "class_id": invasion.class_ids[0]},
    ):
        _insert(session, GivenAnswer, (answer | {"reading_id": at + 1} for at in range(len(read))))
    point = {"question_id": first.id, "drawn": Drawn(points=[(500, 500)])}
    marks = (
        point | {"slide_id": slide_id(n), "reading_id": at}
        for at, n in enumerate(read, 1)
        if n % len(CLASSES) and at % 5 == 0
    )
    _insert(session, Mark, marks)
    current_label.refresh(session, project, map(slide_id, numbers))
