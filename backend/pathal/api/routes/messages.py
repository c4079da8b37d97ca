from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from pathal.api.access import Admin, AdminEvenIfArchived, CurrentUser, Db, ServerAdmin
from pathal.api.paging import Lister
from pathal.core.schemas import Input, Line, Output, Page
from pathal.platform.accounts.service import get_user
from pathal.platform.messages import courier, webhooks
from pathal.platform.messages.listing import MessageRow, messages_table
from pathal.platform.models.messages import MessageState, Webhook
from pathal.platform.models.projects import Project

router = APIRouter(tags=["messages"])


class WebhookAddress(Input):
    url: Line


class WebhookView(Output):
    url: str
    secret: str = Field(description="With which each call is signed.")


class Reminders(Input):
    wanted: bool


async def _project(_: ServerAdmin, admin: AdminEvenIfArchived) -> Project:
    """Whoever sets an address has the server call it, from inside the lab's network."""
    return admin.project


HookedProject = Annotated[Project, Depends(_project)]


@router.get("/projects/{name}/webhook")
def get_webhook(session: Db, project: HookedProject) -> WebhookView | None:
    webhook = session.get(Webhook, project.id)
    return WebhookView.model_validate(webhook) if webhook else None


@router.put("/projects/{name}/webhook")
def set_webhook(
    session: Db, admin: ServerAdmin, project: HookedProject, body: WebhookAddress
) -> WebhookView:
    """Another address keeps the secret. For a new secret, remove the webhook first."""
    return WebhookView.model_validate(webhooks.set_webhook(session, admin, project, body.url))


@router.delete("/projects/{name}/webhook", status_code=204)
def remove_webhook(session: Db, admin: ServerAdmin, project: HookedProject) -> None:
    webhooks.remove_webhook(session, admin, project)


@router.post("/projects/{name}/webhook/test", status_code=204)
def try_webhook(session: Db, project: HookedProject) -> None:
    """Call it now, once. If that fails, the answer is 422 with the cause."""
    courier.send_test(session, project)


@router.post("/users/{user_name}/test-email", status_code=204)
def try_email(session: Db, _: ServerAdmin, user_name: Line) -> None:
    """Write to them now, once. If that fails, the answer is 422 with the cause."""
    courier.send_test(session, get_user(session, user_name))


@router.get("/projects/{name}/messages", response_model=Page[MessageRow])
def list_project_messages(
    admin: Admin, lister: Lister, state: MessageState | None = None
) -> Response:
    """The calls of its webhook, and the invitations to it."""
    return lister.answer(messages_table(admin.project, state), admin.project)


@router.get("/messages", response_model=Page[MessageRow])
def list_messages(_: ServerAdmin, lister: Lister, state: MessageState | None = None) -> Response:
    return lister.answer(messages_table(None, state), None)


@router.put("/me/reminders", status_code=204)
def set_reminders(user: CurrentUser, body: Reminders) -> None:
    """Whether the caller gets an email a day while slides wait for them."""
    user.wants_reminders = body.wanted
