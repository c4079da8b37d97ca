"""Turn readings' regions into marks with no class, and make room for the model's areas."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")
    op.add_column("round_slides", sa.Column("areas", sa.JSON(none_as_null=True)))
    op.add_column("predictions", sa.Column("model_areas", sa.JSON(none_as_null=True)))
    marks = op.create_table(
        "marks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("slide_id", sa.Uuid, sa.ForeignKey("slides.id"), nullable=False),
        sa.Column("reading_id", sa.Integer, sa.ForeignKey("readings.id")),
        sa.Column("review_id", sa.Integer, sa.ForeignKey("reviews.id")),
        sa.Column("import_id", sa.Integer, sa.ForeignKey("jobs.id")),
        sa.Column("question_id", sa.Integer, sa.ForeignKey("questions.id"), nullable=False),
        sa.Column("class_id", sa.Integer, sa.ForeignKey("classes.id")),
        sa.Column("pattern", sa.Integer),
        sa.Column("background", sa.Boolean, nullable=False),
        sa.Column("drawn", sa.JSON, nullable=False),
        sa.Column("holes", sa.JSON, nullable=False),
        sa.Column("from_file_corner", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    for column in ("slide_id", "reading_id", "review_id", "import_id", "question_id"):
        op.create_index(f"ix_marks_{column}", "marks", [column])

    readings = sa.table(
        "readings",
        *map(sa.column, ("id", "project_id")),
        sa.column("slide_id", sa.Uuid),
        sa.column("regions", sa.JSON),
    )
    questions = sa.table("questions", *map(sa.column, ("id", "project_id", "key")))
    marked = (
        sa.select(readings.c.id, readings.c.slide_id, readings.c.regions, questions.c.id)
        .join_from(readings, questions, questions.c.project_id == readings.c.project_id)
        .where(questions.c.key == "label", sa.cast(readings.c.regions, sa.Text) != "[]")
        .order_by(readings.c.id)
    )
    rows = [
        {
            "slide_id": slide_id,
            "reading_id": reading_id,
            "question_id": question_id,
            "drawn": region,
        }
        | {"background": False, "holes": [], "from_file_corner": False}
        for reading_id, slide_id, regions, question_id in op.get_bind().execute(marked).all()
        for region in regions
    ]
    op.bulk_insert(marks, rows)
    with op.batch_alter_table("readings", table_kwargs={"sqlite_autoincrement": True}) as batch:
        batch.drop_column("regions")
