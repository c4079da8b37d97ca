"""Keep a slide's size and former side, and give predictions' rows a table."""

import re
from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_SIDES = re.compile(
    r"The slide is in the (\w+) set, but the manifest gives it a patient of the (\w+)"
)
_SHOWN = ("file", "patient", "model_label", "problem", "warnings")
_KNOWN_BY = ("path", "content_hash", "fingerprint", "feature_key")


def upgrade() -> None:
    op.add_column("slides", sa.Column("size_bytes", sa.BigInteger))
    op.add_column("slides", sa.Column("former_split", sa.String(32)))
    op.create_table(
        "former_sides",
        sa.Column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("split", sa.String(32), nullable=False),
    )
    predictions = op.create_table(
        "predictions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id"), nullable=False, index=True),
        sa.Column("row", sa.Integer),
        sa.Column("model_confidence", sa.Double),
        sa.Column("probabilities", sa.JSON, nullable=False),
        *(sa.Column(name, sa.String) for name in (*_SHOWN, *_KNOWN_BY)),
        sqlite_autoincrement=True,
    )
    _move_predictions(predictions)
    _keep_slides_aside()


def _move_predictions(predictions: sa.Table) -> None:
    connection = op.get_bind()
    documents = (sa.column(name, sa.JSON(none_as_null=True)) for name in ("payload", "result"))
    jobs = sa.table("jobs", sa.column("id"), sa.column("kind"), *documents)
    found = sa.select(jobs.c.id).where(jobs.c.kind == "predict", jobs.c.result.is_not(None))
    for job_id in connection.scalars(found.order_by(jobs.c.id)).all():
        own = jobs.c.id == job_id
        job = connection.execute(sa.select(jobs).where(own)).one()
        folder = Path(job.payload["folder"] or Path(job.payload["manifest"] or "/").parent)
        rows = [
            row | {"job_id": job_id, "path": row["file"] and str(folder / row["file"])}
            for row in job.result["slides"]
        ]
        op.bulk_insert(predictions, rows)
        summary = job.result.get("summary")  # An unfinished job has none.
        context = summary and {"classes": list(summary["labels"]), "notes": summary["notes"]}
        connection.execute(sa.update(jobs).where(own).values(result=context))


def _keep_slides_aside() -> None:
    """Only a message said that a slide had been given to a patient of another side.

    It did not say to whom, so the slide gets a patient of its own there until the next import.
    """
    connection = op.get_bind()
    new_patient = "INSERT INTO patients (project_id, split) VALUES (:project, :split) RETURNING id"
    give = "UPDATE slides SET patient_id = :patient, former_split = :split WHERE id = :id"
    aside = "SELECT id, project_id, problem FROM slides WHERE problem LIKE 'The slide is in the %'"
    for slide_id, project_id, problem in connection.execute(sa.text(aside)).all():
        [(former, wanted)] = _SIDES.findall(problem)
        patient = connection.scalar(sa.text(new_patient), {"project": project_id, "split": wanted})
        connection.execute(sa.text(give), {"patient": patient, "split": former, "id": slide_id})
    op.execute("DELETE FROM patients WHERE id NOT IN (SELECT patient_id FROM slides)")
