"""Handles a thread's forms. The thread's own page shows a refused form with its text."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decisions.accounts.access import Access, Level
from decisions.accounts.people import full_name, members_of
from decisions.comments.threads import (
    CommentReader,
    Thread,
    author_name,
    delete_comment,
    edit_comment,
    post_comment,
    thread_of_entry,
    with_numbers_linked,
)
from decisions.errors import BadInput, Forbidden, NotFound
from decisions.ledger import lookup, payloads
from decisions.ledger.identity import current_of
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
            typed = payloads.text(_typed(request))
            refused, status = (
                {"problem": on_screen(refusal, "Your comment"), "typed": typed},
                refusal.status,
            )
    context = thread_context(request, thread) | refused
    return render(request, "comments/page.html", context, status=status)


def thread_context(request: HttpRequest, thread: Thread) -> dict[str, Any]:
    members, comments = list(members_of(thread.project)), list(thread.comments())
    reader, user = CommentReader(members), user_of(request)
    urls = number_urls(thread.project, (comment.text for comment in comments))
    own = {str(comment.pk): comment for comment in comments if comment.author == user}
    return {
        "thread": thread,
        "comments": [
            (each, author_name(each), list(with_numbers_linked(reader.segments(each.text), urls)))
            for each in comments
        ],
        "editing": own.get(str(request.POST.get("edit"))),
        "mentionable": [[each.get_username(), full_name(each)] for each in members if each != user],
        "problem": "",
        "typed": "",
    }


def _typed(request: HttpRequest) -> str:
    """An approver's one box belongs to the approval form, whose field is named `comment`."""
    return str(request.POST.get("text", request.POST.get("comment", "")))


def _handle_post(request: HttpRequest, thread: Thread) -> str:
    """Posts, edits or deletes a comment, and returns the URL to redirect to."""
    posted, author = request.POST, user_of(request)
    text = _typed(request)
    if "delete" in posted:
        delete_comment(thread, row_id(posted, "delete"), author=author)
        messages.success(request, "Your comment is deleted.")
        return f"{thread.url}#discussion"
    if "edit" in posted:
        return thread.url_of(edit_comment(thread, row_id(posted, "edit"), text, author=author))
    return thread.url_of(post_comment(thread, text, author=author))
