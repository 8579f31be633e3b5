from typing import Any

from django.http import HttpRequest
from ninja import Router, Status
from pydantic import BaseModel, ConfigDict

from decisions.accounts.access import Level
from decisions.comments.threads import Thread, post_comment, thread_of_entry
from decisions.errors import Forbidden
from decisions.ledger.lookup import require
from decisions.models import Comment, Token
from decisions.web import schemas
from decisions.web.api import access_of, answer_once, shaped

router = Router(tags=["Discussion"])


class NewComment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str


@router.get("/{slug}/decisions/{path:id}/comments", response=shaped(schemas.CommentList))
def list_comments(request: HttpRequest, slug: str, id: str) -> dict[str, Any]:
    """The discussion of a decision or a proposal, oldest first."""
    thread = thread_of_entry(require(access_of(request, Level.VIEW).project, id))
    comments = [_as_json(thread, comment) for comment in thread.comments()]
    return {"count": len(comments), "comments": comments}


@router.post("/{slug}/decisions/{path:id}/comments", response={201: shaped(schemas.PostedComment)})
def add_comment(request: HttpRequest, slug: str, id: str, body: NewComment) -> Status:
    """Comment on a decision or a proposal. `@name` notifies that member."""
    access = access_of(request, Level.VIEW)
    author, token = access.user, access.caller.token
    if author is None or (token and token.scope == Token.Scope.READ):
        raise Forbidden("This token is narrowed to 'read': use a wider one.")

    def write() -> Status:
        thread = thread_of_entry(require(access.project, id))
        comment = post_comment(thread, body.text, author=author)
        return Status(201, {"ok": True} | _as_json(thread, comment))

    return answer_once(request, access.project, body, write)


def _as_json(thread: Thread, comment: Comment) -> dict[str, Any]:
    return {
        "id": comment.pk,
        "author": comment.author.get_username() if comment.author else None,
        "text": comment.text,
        "created_at": comment.created_at,
        "edited_at": comment.edited_at,
        "url": thread.url_of(comment),
    }
