"""Any call of the REST API with no server, so that the rarer ones need no command of their own."""

import sys
from typing import Annotated, Literal

import typer

from pathal.cli.common import transaction
from pathal.core.errors import PathalError


def api(
    method: Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE"], typer.Argument()],
    path: Annotated[str, typer.Argument(help="After /api/v1/, such as projects/trial/jobs")],
    user: Annotated[str, typer.Option("--as", help="Whose roles apply, and whom the log names.")],
    body: Annotated[str | None, typer.Argument(help="JSON.")] = None,
) -> None:
    """Make a REST call and print its answer. No server need run."""
    import asyncio

    import httpx2

    from pathal.api.app import API, create_app
    from pathal.platform.accounts import credentials, invitations, service
    from pathal.platform.database import Database

    app = create_app(Database.open())
    address = f"{invitations.DEFAULT_URL}{API}/{path.removeprefix(API).lstrip('/')}"

    async def call(token: str) -> httpx2.Response:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
            return await client.request(method, address, content=body, headers=headers)

    with transaction() as session:
        token = service.create_api_token(session, None, service.get_user(session, user), days=1)
    try:
        answer = asyncio.run(call(token))
    finally:
        with transaction() as session:
            credentials.revoke(session, token)
    if answer.is_error:
        raise PathalError(answer.json()["detail"])
    sys.stdout.buffer.write(answer.content)
