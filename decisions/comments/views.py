"""Handles a thread's forms. The thread's own page shows a refused form with its text."""

from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decisions.accounts.access import Access, Level
from decisions.accounts.people import full_name
from decisions.comments.threads import (
    CommentReader,
    Segment,
    Thread,
    author_name,
    comments_on,
    delete_comment,
    edit_comment,
    post_comment,
    thread_of_entry,
    with_numbers_linked,
)
from decisions.errors import BadInput, Forbidden, NotFound
from decisions.formatting import moment
from decisions.ledger import lookup, payloads
from decisions.ledger.identity import current_of
from decisions.models import Comment
from decisions.web.context import lookups_of
from decisions.web.forms import on_screen, row_id
from decisions.web.guards import project_page, user_of
from decisions.web.markdown import number_urls


@project_page(Level.VIEW, methods=("GET", "POST"))
def entry_comments(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    return thread_page(request, thread_of_entry(current_of(lookup.at(access.project, seq))))


def thread_page(request: HttpRequest, thread: Thread) -> HttpResponse:
    refused, status = {}, 200
    if request.method == "POST":
        try:
            return redirect(_handle_post(request, thread))
        except (BadInput, Forbidden, NotFound) as refusal:
            typed = payloads.text(request.POST.get("text", ""))
            refused, status = (
                {"problem": on_screen(refusal, "Your comment"), "typed": typed},
                refusal.status,
            )
    context = thread_context(request, thread) | refused
    return render(request, "comments/page.html", context, status=status)


class ShownComment(NamedTuple):
    comment: Comment
    author: str
    when: str
    segments: list[Segment]
    is_own: bool
    kind: str = "comment"


def thread_context(request: HttpRequest, thread: Thread) -> dict[str, Any]:
    roster, user = lookups_of(request).roster, user_of(request)
    members = roster.members if roster else []
    shown = _shown_comments(thread, members, user)
    own = {str(each.comment.pk): each.comment for each in shown if each.is_own}
    return {
        "thread": thread,
        "comments": shown,
        "editing": own.get(str(request.POST.get("edit"))),
        "mentionable": [[each.get_username(), full_name(each)] for each in members if each != user],
        "problem": "",
        "typed": "",
    }


def _shown_comments(thread: Thread, members: list[User], user: User) -> list[ShownComment]:
    if not (comments := comments_on(thread.project, thread.subjects)):
        return []
    reader, zone = CommentReader(members), thread.project.zone
    urls = number_urls(thread.project, (comment.text for comment in comments))
    return [
        ShownComment(
            comment,
            author_name(comment),
            moment(comment.created_at, zone),
            list(with_numbers_linked(reader.segments(comment.text), urls)),
            comment.author_id == user.pk,
        )
        for comment in comments
    ]


def _handle_post(request: HttpRequest, thread: Thread) -> str:
    """Posts, edits or deletes a comment, and returns the URL to redirect to."""
    posted, author = request.POST, user_of(request)
    text = request.POST.get("text", "")
    if "delete" in posted:
        delete_comment(thread, row_id(posted, "delete"), author=author)
        messages.success(request, "Your comment is deleted.")
        return f"{thread.url}#discussion"
    if "edit" in posted:
        return thread.url_of(edit_comment(thread, row_id(posted, "edit"), text, author=author))
    return thread.url_of(post_comment(thread, text, author=author))
