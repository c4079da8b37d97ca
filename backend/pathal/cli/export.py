from pathlib import Path
from typing import Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, transaction
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError

TableName = Literal[
    "labels", "final", "cases", "patients", "readings", "pseudo-labels", "pool", "reviews"
]


def export(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx or .json file.")],
    table: Annotated[
        TableName, typer.Option(help="labels: people's only. final: every slide, with the model's.")
    ] = "labels",
    round_number: Annotated[
        int | None,
        typer.Option("--round", min=1, help="final: this round's model labels the rest."),
    ] = None,
    goal: Annotated[
        int | None, typer.Option(min=1, help="final: this goal's labels. The present one if unset.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the labels with their sources, or another table."""
    from pathal.core.files import replacing
    from pathal.platform import audit_log
    from pathal.platform.projects import get_project
    from pathal.reports.tables.cases import cases_table, patients_table
    from pathal.reports.tables.final import Finisher
    from pathal.reports.tables.reviews import reviews_table
    from pathal.reports.tables.rounds import pool_table, pseudo_labels_table
    from pathal.reports.tables.slides import labels_table, slides_table
    from pathal.reports.writers import format_of, write_table
    from pathal.study.goals.service import up_to_date
    from pathal.study.labelling.listings import readings_table

    if (round_number or goal) and table != "final":
        raise PathalError("--round and --goal are for --table final.")
    file_format = format_of(out)
    with transaction() as session:
        found = get_project(session, project)
        with up_to_date(session, found):
            chosen = {
                "labels": labels_table(found),
                "cases": cases_table(found),
                "patients": patients_table(found),
                "final": slides_table(session, found, finisher=Finisher(round_number, goal)),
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
