from pathlib import Path
from typing import Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, transaction
from pathal.cli.output import JsonFlag, report

TableName = Literal[
    "labels", "final", "cases", "patients", "readings", "pseudo-labels", "pool", "reviews"
]


def export(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx or .json file.")],
    table: Annotated[
        TableName, typer.Option(help="labels: people's only. final: every slide, with the model's.")
    ] = "labels",
    as_json: JsonFlag = False,
) -> None:
    """Write the labels with their sources, or another table."""
    from pathal.core.files import replacing
    from pathal.platform import audit_log
    from pathal.platform.projects import get_project
    from pathal.reports.tables.cases import cases_table, patients_table
    from pathal.reports.tables.reviews import reviews_table
    from pathal.reports.tables.rounds import pool_table, pseudo_labels_table
    from pathal.reports.tables.slides import labels_table, slides_table
    from pathal.reports.writers import format_of, write_table
    from pathal.study.labelling.listings import readings_table

    file_format = format_of(out)
    with transaction() as session:
        found = get_project(session, project)
        chosen = {
            "labels": labels_table(found),
            "final": slides_table(session, found),
            "cases": cases_table(found),
            "patients": patients_table(found),
            "readings": readings_table(found),
            "pseudo-labels": pseudo_labels_table(found),
            "pool": pool_table(found),
            "reviews": reviews_table(found),
        }[table]
        with replacing(out) as file:
            write_table(chosen.row, chosen.rows(session), file_format, file)
        rows = chosen.count(session)
        audit_log.record(session, None, "export", found, chosen.name, format=file_format)
    report({"file": str(out), "rows": rows}, f"Wrote {rows:,} rows to {out}.", as_json=as_json)
