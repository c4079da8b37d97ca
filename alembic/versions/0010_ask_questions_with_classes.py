"""Turn each project's scheme and optional fields into questions, and move labels off the slides."""

from collections import defaultdict
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_KEEP_IDS = {"table_kwargs": {"sqlite_autoincrement": True}}
_DEFERRED: dict[str, Any] = {"deferrable": True, "initially": "DEFERRED"}
_LABEL_COLUMNS = ("label_state", "label_source", "label", "gleason", "label_version")
_TOLERANCES = {"percent_pattern_4": 20.0, "tumour_length_mm": 2.0}
_TYPES: dict[str, Any] = {"flag": bool, "number": float, "text": str}


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")
    _create_tables()
    op.add_column("queue_entries", sa.Column("question_id", sa.Integer))
    op.add_column("reviews", sa.Column("question_id", sa.Integer))
    op.add_column("reviews", sa.Column("class_id", sa.Integer))
    op.add_column("reviews", _flag("set_aside"))
    op.add_column("rounds", sa.Column("question_id", sa.Integer))
    op.add_column("rounds", sa.Column("scheme", sa.JSON))
    op.add_column("rounds", sa.Column("class_ids", sa.JSON))
    projects = _table("projects", "id", documents=("scheme", "options"))
    for project in op.get_bind().execute(sa.select(projects).order_by(projects.c.id)).all():
        options = dict(project.options)
        _move_labels(project.id, project.scheme)
        for field in options.pop("fields", []):
            _move_field(project.id, field)
        op.execute(sa.update(projects).where(projects.c.id == project.id).values(options=options))
    _tighten_tables()


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _key(name: str, table: str, **more: Any) -> sa.Column[Any]:
    kind = sa.Uuid if table == "slides" else sa.Integer
    return sa.Column(name, kind, sa.ForeignKey(f"{table}.id"), **({"nullable": False} | more))


def _text(*names: str, nullable: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.String, nullable=nullable) for name in names]


def _create_with_id(name: str, *parts: Any) -> None:
    key = sa.Column("id", sa.Integer, primary_key=True)
    op.create_table(name, key, *parts, sqlite_autoincrement=True)


def _create_tables() -> None:
    _create_with_id(
        "questions",
        _key("project_id", "projects"),
        *_text("key", "title"),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("scheme_kind", sa.String(32)),
        sa.Column("subject", sa.String(32), nullable=False),
        _flag("required"),
        sa.Column("unit", sa.String),
        *(sa.Column(name, sa.Double) for name in ("minimum", "maximum", "tolerance")),
        _flag("retired"),
        sa.UniqueConstraint("project_id", "key"),
    )
    _create_with_id(
        "classes",
        _key("question_id", "questions", index=True),
        *_text("name", "description"),
        sa.Column("former_names", sa.JSON, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("merged_into_id", sa.Integer, sa.ForeignKey("classes.id", **_DEFERRED)),
    )
    _create_with_id(
        "class_examples", _key("class_id", "classes", index=True), *_text("caption", "jpeg_base64")
    )
    _create_with_id(
        "cases",
        _key("project_id", "projects"),
        _key("patient_id", "patients"),
        *_text("identifier"),
        sa.UniqueConstraint("patient_id", "identifier"),
    )
    op.create_table(
        "answers",
        _key("reading_id", "readings", primary_key=True),
        _key("question_id", "questions", primary_key=True),
        _key("class_id", "classes", nullable=True),
        *_text("value", "gleason", nullable=True),
        _flag("set_aside"),
    )
    op.create_table(
        "labels",
        _key("slide_id", "slides", primary_key=True),
        _key("question_id", "questions", primary_key=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("source", sa.String(32)),
        *_text("label", "gleason", nullable=True),
        sa.Column("version", sa.Integer, nullable=False),
    )
    op.create_index(None, "labels", ["question_id", "state", "source", "label"])


def _tighten_tables() -> None:
    with op.batch_alter_table("queue_entries", **_KEEP_IDS) as entries:
        entries.create_foreign_key(
            "fk_queue_entries_question_id", "questions", ["question_id"], ["id"]
        )
    with op.batch_alter_table("reviews", **_KEEP_IDS) as reviews:
        reviews.alter_column("question_id", nullable=False)
        reviews.create_foreign_key("fk_reviews_question_id", "questions", ["question_id"], ["id"])
        reviews.create_foreign_key("fk_reviews_class_id", "classes", ["class_id"], ["id"])
    with op.batch_alter_table("rounds", **_KEEP_IDS) as rounds:
        for name in ("question_id", "scheme", "class_ids"):
            rounds.alter_column(name, nullable=False)
        rounds.create_foreign_key("fk_rounds_question_id", "questions", ["question_id"], ["id"])
    op.drop_column("projects", "scheme")
    op.drop_index("ix_slides_project_id_label_state_state_label_source_label")
    with op.batch_alter_table("slides") as slides:
        for name in _LABEL_COLUMNS:
            slides.drop_column(name)
        slides.add_column(sa.Column("case_id", sa.Integer))
        slides.add_column(_flag("companion"))
        slides.create_foreign_key("fk_slides_case_id", "cases", ["case_id"], ["id"])
        slides.create_index("ix_slides_case_id", ["case_id"])


def _table(name: str, *columns: str, documents: tuple[str, ...] = ()) -> sa.TableClause:
    typed = (sa.column(each, sa.JSON) for each in documents)
    return sa.table(name, *map(sa.column, columns), *typed)


def _insert(name: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        op.get_bind().execute(sa.insert(_table(name, *rows[0])), rows)


def _ask(project_id: int, names: list[str], **terms: Any) -> tuple[int, dict[str, int]]:
    """Returns the question's id, and its classes'."""
    connection, row = op.get_bind(), terms | {"project_id": project_id, "subject": "slide"}
    questions = _table("questions", "id", *row)
    question = connection.scalars(sa.insert(questions).values(row).returning(questions.c.id)).one()
    columns = ("id", "question_id", "name", "rank", "description")
    classes = _table("classes", *columns, documents=("former_names",))
    new_class = sa.insert(classes).values(question_id=question, description="", former_names=[])
    return question, {
        name: connection.scalars(
            new_class.values(name=name, rank=rank).returning(classes.c.id)
        ).one()
        for rank, name in enumerate(names)
    }


def _move_labels(project_id: int, scheme: dict[str, Any]) -> None:
    terms = {"key": "label", "title": "Label", "kind": "class", "required": True}
    question, classes = _ask(project_id, scheme["classes"], scheme_kind=scheme["kind"], **terms)
    its_class = "(SELECT id FROM classes WHERE question_id = :question AND name = label)"
    for statement in (
        "INSERT INTO answers (reading_id, question_id, class_id, gleason)"
        f" SELECT id, :question, {its_class}, gleason FROM readings"
        " WHERE project_id = :project AND outcome NOT IN ('deferred', 'withdrawn')",
        "INSERT INTO labels (slide_id, question_id, state, source, label, gleason, version)"
        f" SELECT id, :question, {', '.join(_LABEL_COLUMNS)} FROM slides"
        " WHERE project_id = :project AND label_state != 'unlabelled'",
        f"UPDATE reviews SET question_id = :question, class_id = {its_class}"
        " WHERE project_id = :project",
        "UPDATE queue_entries SET question_id = :question"
        " WHERE project_id = :project AND reason != 're-read'",
    ):
        op.execute(sa.text(statement).bindparams(question=question, project=project_id))
    rounds = _table("rounds", "project_id", "question_id", documents=("scheme", "class_ids"))
    op.execute(
        sa.update(rounds)
        .where(rounds.c.project_id == project_id)
        .values(question_id=question, scheme=scheme, class_ids=list(classes.values()))
    )


def _move_field(project_id: int, field: dict[str, Any]) -> None:
    """A value of another kind, from before the field was changed, stays only in its reading."""
    key, kind, is_flag = field["key"], field["kind"], field["kind"] == "flag"
    tolerance = _TOLERANCES.get(key) if kind == "number" else None
    terms = field | {"key": "label_answer" if key == "label" else key, "tolerance": tolerance}
    terms |= {"title": field["title"] or key, "scheme_kind": "nominal" if is_flag else None}
    question, classes = _ask(project_id, ["no", "yes"] * is_flag, **terms)
    found = sa.text(
        "SELECT r.id, r.slide_id, r.fields, r.purpose = 'grading' AND e.state != 'open'"
        " AND NOT EXISTS (SELECT 1 FROM readings WHERE supersedes_id = r.id) AS counts"
        " FROM readings r JOIN assignments a ON a.id = r.assignment_id"
        " JOIN queue_entries e ON e.id = a.entry_id WHERE r.project_id = :project"
        " AND r.outcome NOT IN ('deferred', 'withdrawn') ORDER BY r.id"
    )
    answers, said = [], defaultdict(list)
    for row in op.get_bind().execute(found.bindparams(project=project_id).columns(fields=sa.JSON)):
        if isinstance(value := row.fields.get(key), _TYPES[kind]):
            text = _in_words(value)
            stored = {"class_id": classes.get(text), "value": None if is_flag else text}
            answers.append({"reading_id": row.id, "question_id": question} | stored)
            if row.counts:
                said[row.slide_id].append(value)
    _insert("answers", answers)
    _store_labels(project_id, question, {s: _agreed(each, tolerance) for s, each in said.items()})


def _store_labels(project_id: int, question: int, agreed: dict[Any, str | None]) -> None:
    set_aside = sa.text(
        "SELECT id, label_state, label_source FROM slides WHERE project_id = :project"
        " AND label_state IN ('unsuitable', 'atypical', 'excluded')"
    ).bindparams(project=project_id)
    labels = {
        slide: ("disputed", None, None) if text is None else ("labelled", "readers", text)
        for slide, text in agreed.items()
    } | {slide: (state, source, None) for slide, state, source in op.get_bind().execute(set_aside)}
    rows = [
        {"slide_id": slide, "question_id": question, "version": 1}
        | dict(zip(("state", "source", "label"), label, strict=True))
        for slide, label in labels.items()
    ]
    _insert("labels", rows)
    disputes = sa.text(
        "INSERT INTO queue_entries (project_id, slide_id, question_id, purpose, reason, position,"
        " answers_needed, double_read, state, created_at)"
        " SELECT :project, slide_id, question_id, 'review', 'disputed', 0.5, 1, false, 'open', :now"
        " FROM labels WHERE question_id = :question AND state = 'disputed'"
    )
    now = sa.bindparam("now", datetime.now(UTC), sa.DateTime(timezone=True))
    op.execute(disputes.bindparams(now, project=project_id, question=question))


def _agreed(values: list[Any], tolerance: float | None) -> str | None:
    if isinstance(values[0], float):
        allowed = 0.2 * max(map(abs, values)) if tolerance is None else tolerance
        agree = round(max(values) - min(values), 9) <= round(allowed, 9)
        return _in_words(fmean(values)) if agree else None
    return _in_words(values[-1]) if isinstance(values[0], str) or len(set(values)) == 1 else None


def _in_words(value: bool | float | str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.15g}" if isinstance(value, float) else value
