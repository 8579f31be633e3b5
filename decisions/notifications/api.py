from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from decisions.accounts.people import without_full_names
from decisions.errors import NotSignedIn
from decisions.notifications.inbox import open_items
from decisions.web import schemas
from decisions.web.api import caller_of, shaped
from decisions.web.guards import absolute_url

router = Router(tags=["For me"])
_PAGE_SIZE = 200


class Paging(BaseModel):
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0


@router.get("", response=shaped(schemas.NotificationList))
def list_notifications(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """What is still to do and unread news, newest first, in the projects that the token reaches."""
    caller = caller_of(request)
    if caller.user is None:
        raise NotSignedIn("Sign in, or send a token as 'Authorization: Bearer TOKEN'.")
    items = open_items(caller.user).select_related("project")
    if caller.token and caller.token.project_id:
        items = items.filter(project=caller.token.project_id)
    listed = [
        {
            "kind": item.kind,
            "project": item.project.slug,
            "entries": item.entries,
            "text": item.api_text or without_full_names(item.text),
            "url": absolute_url(request, item.url),
            "read": item.read,
        }
        for item in items[paging.offset : paging.offset + _PAGE_SIZE]
    ]
    return {"count": items.count(), "notifications": listed}
