"""Keep controls and spot checks as one kind of sample, and add goals."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_goals()
    _create_samples()
    _move_draws()
    op.drop_table("spot_check_slides")
    op.drop_table("spot_checks")


def _key(name: str, table: str, *, nullable: bool = False) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(f"{table}.id"), nullable=nullable)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _create_goals() -> None:
    op.create_table(
        "goals",
        sa.Column("id", sa.Integer, primary_key=True),
        _key("project_id", "projects"),
        _key("question_id", "questions"),
        *_required(sa.Integer, "number", "seen_event_id"),
        *_required(sa.JSON, "terms", "progress"),
        *_required(_TIME, "created_at", "advanced_at"),
        sa.Column("met_at", _TIME),
        sa.Column("ended_at", _TIME),
        sa.UniqueConstraint("project_id", "number"),
        sqlite_autoincrement=True,
    )
    for name in ("rounds", "pseudo_labels"):
        with op.batch_alter_table(name, table_kwargs={"sqlite_autoincrement": True}) as table:
            table.add_column(sa.Column("goal_id", sa.Integer))
            table.create_foreign_key(f"fk_{name}_goal_id", "goals", ["goal_id"], ["id"])


def _create_samples() -> None:
    op.create_table(
        "samples",
        sa.Column("id", sa.Integer, primary_key=True),
        _key("project_id", "projects"),
        _key("round_id", "rounds"),
        *_required(sa.String(32), "kind"),
        *_required(sa.Integer, "population", "size", "readings_per_slide"),
        sa.Column("seed", sa.BigInteger),
        _key("negative_class_id", "classes", nullable=True),
        *_required(_TIME, "created_at"),
        _key("goal_id", "goals", nullable=True),
        sa.Column("design", sa.JSON),
        sa.Column("dropped_at", _TIME),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_samples_project_id_kind", "samples", ["project_id", "kind"])
    op.create_table(
        "sample_items",
        _key("sample_id", "samples"),
        *_required(sa.Integer, "place"),
        sa.Column("slide_id", sa.Uuid, sa.ForeignKey("slides.id", ondelete="SET NULL")),
        _key("class_id", "classes"),
        *_required(sa.Boolean, "drawn"),
        sa.Column("chance", sa.Double),
        sa.Column("agreed", sa.Boolean),
        sa.PrimaryKeyConstraint("sample_id", "place"),
    )
    op.create_index("ix_sample_items_slide_id", "sample_items", ["slide_id"])


_SPOT_CHECKED = """
    SELECT slide_id, prediction AS label FROM spot_check_slides
    JOIN queue_entries ON id = entry_id WHERE check_id = :id ORDER BY id"""
_CONTROLS = """
    SELECT e.slide_id, s.label, e.created_at FROM queue_entries e
    JOIN round_slides s ON s.round_id = e.round_id AND s.slide_id = e.slide_id
    WHERE e.round_id = :id AND e.reason = 'control' ORDER BY e.id"""
_UNFLAGGED = """
    SELECT count(*) FROM round_slides WHERE round_id = :id AND standing = 'labelled'
    AND slide_id NOT IN (SELECT slide_id FROM pool_entries WHERE round_id <= :id)"""
_ROUNDS = """
    SELECT r.id, project_id, scheme, class_ids, options FROM rounds r
    JOIN projects p ON p.id = project_id ORDER BY r.id"""


def _move_draws() -> None:
    """Spot checks keep their ids, which the audit log names."""
    run = op.get_bind().execute
    documents = dict.fromkeys(("scheme", "class_ids", "options"), sa.JSON)
    rounds = {each.id: each for each in run(sa.text(_ROUNDS).columns(**documents))}
    last_id = 0
    for check in run(sa.text("SELECT * FROM spot_checks ORDER BY id")).all():
        drawn = run(sa.text(_SPOT_CHECKED), {"id": check.id}).all()
        last_id = check.id
        facts = {"kind": "spot-check", "population": check.model_graded}
        _store(last_id, rounds[check.round_id], drawn, check.benign, check.created_at, facts)
    for round_ in rounds.values():
        if drawn := run(sa.text(_CONTROLS), {"id": round_.id}).all():
            last_id += 1
            facts = {
                "kind": "control",
                "population": run(sa.text(_UNFLAGGED), {"id": round_.id}).scalar(),
            }
            _store(last_id, round_, drawn, None, drawn[0].created_at, facts)
    if last_id and op.get_bind().dialect.name == "postgresql":
        run(sa.text("SELECT setval('samples_id_seq', :id)"), {"id": last_id})


def _store(
    sample_id: int, round_: Any, drawn: Any, benign: str | None, at: Any, facts: dict[str, Any]
) -> None:
    class_ids = dict(zip(round_.scheme["classes"], round_.class_ids, strict=True))
    sample = facts | {
        "id": sample_id,
        "project_id": round_.project_id,
        "round_id": round_.id,
        "size": len(drawn),
        "readings_per_slide": round_.options["readings_per_slide"],
        "negative_class_id": class_ids.get(benign),
        "created_at": at,
    }
    _insert("samples", sample)
    for place, item in enumerate(drawn):
        key = {"sample_id": sample_id, "place": place, "slide_id": item.slide_id}
        _insert("sample_items", key | {"class_id": class_ids[item.label], "drawn": True})


def _insert(table: str, row: dict[str, Any]) -> None:
    names, values = ", ".join(row), ", ".join(f":{name}" for name in row)
    op.get_bind().execute(sa.text(f"INSERT INTO {table} ({names}) VALUES ({values})"), row)
