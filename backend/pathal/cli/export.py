from pathlib import Path
from typing import Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, transaction
from pathal.cli.output import JsonFlag, report

TableName = Literal["labels", "final", "readings", "pseudo-labels", "pool", "reviews"]


def export(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx or .json file.")],
    table: Annotated[
        TableName, typer.Option(help="labels: people's only. final: every slide, with the model's.")
    ] = "labels",
    as_json: JsonFlag = False,
) -> None:
    """Write the labels with their sources, or another table."""
    from pathal.audit import service as audit
    from pathal.exports.writers import format_of, write_table
    from pathal.files import replacing
    from pathal.grading.tables import readings_table
    from pathal.projects.service import get_project
    from pathal.review.tables import reviews_table
    from pathal.rounds.tables import pool_table, pseudo_labels_table
    from pathal.slides.tables import labels_table, slides_table

    file_format = format_of(out)
    with transaction() as session:
        found = get_project(session, project)
        chosen = {
            "labels": labels_table(found),
            "final": slides_table(session, found),
            "readings": readings_table(found),
            "pseudo-labels": pseudo_labels_table(found),
            "pool": pool_table(found),
            "reviews": reviews_table(found),
        }[table]
        with replacing(out) as file:
            write_table(chosen.row, chosen.rows(session), file_format, file)
        rows = chosen.count(session)
        audit.record(session, None, "export", found, chosen.name, format=file_format)
    report({"file": str(out), "rows": rows}, f"Wrote {rows:,} rows to {out}.", as_json=as_json)
