from typing import Annotated

import typer

from pathal.cli.output import JsonFlag, report


def doctor(
    only: Annotated[list[str] | None, typer.Option(help="Run just this check.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check the database, broker, storage, OpenSlide, GPU and weights, and say how to fix each."""
    from dataclasses import asdict

    from pathal.cli.checks import examine
    from pathal.core.settings import Settings

    findings = list(examine(Settings(), only))
    lines = [
        f"{'FAULT' if each.fix else 'ok':5}  {each.check:10} {each.detail}"
        + (f"\n{'':17} Fix: {each.fix}" if each.fix else "")
        for each in findings
    ]
    healthy = not any(each.fix for each in findings)
    result = {"ok": healthy, "checks": [asdict(each) for each in findings]}
    report(result, "\n".join(lines), as_json=as_json)
    if not healthy:
        raise typer.Exit(1)
