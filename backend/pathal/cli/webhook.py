from typing import Annotated

import typer

from pathal.cli.common import ProjectArgument, in_project
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError


def webhook(
    project: ProjectArgument,
    url: Annotated[str | None, typer.Option(help="Set its address.")] = None,
    test: Annotated[bool, typer.Option("--test", help="Call it now.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="With its secret.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Set or show the webhook that hears of waiting work, rounds, failed jobs and a goal met."""
    from pathal.platform.messages import courier, webhooks

    if remove and (url or test):
        raise PathalError("--remove takes no other option.")
    with in_project(project) as (session, found):
        if remove:
            webhooks.remove_webhook(session, None, found)
        elif url is not None:
            webhooks.set_webhook(session, None, found, url)
        session.commit()
        hook = None if remove else webhooks.get_webhook(session, found)
        if test:
            courier.send_test(session, found)
    result = {"url": hook and hook.url, "secret": hook and hook.secret}
    summary = f"Address: {hook.url}\nSecret: {hook.secret}" if hook else "The webhook is removed."
    report(result, f"{summary}\nIt took the test." if test else summary, as_json=as_json)
