from pathlib import Path
from typing import Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, transaction
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError

TableName = Literal[
    "labels", "final", "cases", "patients", "readings", "pseudo-labels", "pool", "reviews", "scored"
]


def export(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx or .json file.")],
    table: Annotated[
        TableName,
        typer.Option(
            help="labels: people's only. final: every slide, with the model's. "
            "scored: a round's held-out slides, with its answers."
        ),
    ] = "labels",
    round_number: Annotated[
        int | None,
        typer.Option("--round", min=1, help="final, scored: this round's model."),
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
    from pathal.reports.tables.scored import scored_table
    from pathal.reports.tables.slides import labels_table, slides_table
    from pathal.reports.writers import format_of, write_table
    from pathal.study.goals.service import up_to_date
    from pathal.study.labelling.listings import readings_table
    from pathal.study.rounds.service import trained_round

    if table != "final" and (goal or (round_number and table != "scored")):
        raise PathalError("--goal is for --table final, and --round for final or scored.")
    file_format = format_of(out)
    with transaction() as session:
        found = get_project(session, project)
        with up_to_date(session, found):
            lists = {
                "labels": labels_table(found),
                "cases": cases_table(found),
                "patients": patients_table(found),
                "readings": readings_table(found),
                "pseudo-labels": pseudo_labels_table(found),
                "pool": pool_table(found),
                "reviews": reviews_table(found),
            }
            if table == "final":
                lists[table] = slides_table(session, found, finisher=Finisher(round_number, goal))
            chosen = lists.get(table) or scored_table(trained_round(session, found, round_number))
            with replacing(out) as file:
                write_table(chosen.row, chosen.rows(session), file_format, file)
            rows = chosen.count(session)
        audit_log.record(session, None, "export", found, chosen.name, format=file_format)
    report({"file": str(out), "rows": rows}, f"Wrote {rows:,} rows to {out}.", as_json=as_json)
