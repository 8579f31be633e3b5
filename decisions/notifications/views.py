"""The "For me" page, followed domains, mail preferences and the forgotten password page."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import get_script_prefix
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from decisions.accounts.access import Access, Caller, Level, access_to, list_projects
from decisions.formatting import format_day, url_for
from decisions.ledger.identity import IdShortener
from decisions.models import Notification, Project
from decisions.notifications.inbox import (
    follow_only,
    followed_by,
    mark_all_read,
    mark_read,
    open_items,
    read_news,
    tasks_first,
)
from decisions.notifications.mail import outbox as mail_outbox
from decisions.notifications.mail.outbox import TooManyResets, ask_for_reset
from decisions.notifications.mail.smtp import require_mail
from decisions.queries import paginated, prepared
from decisions.search.index_cache import ledger_view
from decisions.web.forms import PlainForm
from decisions.web.guards import project_page, signed_in, user_of

_PAGE_SIZE = 50
_READ_NEWS_SHOWN = 20

_open_page = paginated(lambda user, project: tasks_first(open_items(user, project)), _PAGE_SIZE)


@prepared
def _newest_unread(user: User, project: Project | None) -> QuerySet[Notification, int]:
    return open_items(user, project).filter(read=False).values_list("pk", flat=True)[:1]


@prepared
def _latest_read(user: User, project: Project | None) -> QuerySet[Notification]:
    return read_news(user, project)[:_READ_NEWS_SHOWN]


class _Row(NamedTuple):
    pk: int
    url: str
    text: str
    is_read: bool
    is_task: bool
    kind: str
    project: str
    day: str


def _rows(items: Sequence[Notification], projects: Sequence[Project]) -> list[_Row]:
    by_pk, texts = {each.pk: each for each in projects}, defaultdict(list)
    for item in items:
        texts[item.project_id].append(item.text)
    shorteners = {pk: IdShortener(by_pk[pk], texts[pk]) for pk in texts if pk in by_pk}
    return [
        _row(item, by_pk.get(item.project_id), shorteners.get(item.project_id, str)(item.text))
        for item in items
    ]


def _row(item: Notification, project: Project | None, text: str) -> _Row:
    url = item.url if item.read else f"{url_for('for_me')}?open={item.pk}"
    kind = Notification.Kind(item.kind).label
    sent = item.created_at.astimezone(project.zone if project else None)
    name, day = project.name if project else "", format_day(sent)
    return _Row(item.pk, url, text, item.read, item.is_task, kind, name, day)


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def for_me(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    slug = request.GET.get("project", "")
    only = access_to(slug, Caller(user), Level.VIEW).project if slug else None
    if request.method == "POST":
        if "dismiss" in request.POST:
            mark_read(user, key=_id_from(request.POST.get("dismiss", "")))
        else:
            mark_all_read(user, newest=_id_from(request.POST.get("newest", "")), project=only)
        return redirect(request.get_full_path())
    if "open" in request.GET:
        item = mark_read(user, key=_id_from(request.GET.get("open", "")))
        mailed = request.GET.get("next", "")
        if mailed.startswith("/") and url_has_allowed_host_and_scheme(mailed, allowed_hosts=None):
            return HttpResponseRedirect(get_script_prefix() + mailed.removeprefix("/"))
        if item:
            return HttpResponseRedirect(item.url)
        messages.info(request, "That has been dealt with since.")
        return redirect("for_me")
    projects = list_projects(user, as_member=True)
    page = _open_page(request.GET.get("page"), user, only)
    rows = _rows([*page, *_latest_read(user, only)], projects)
    current, earlier = rows[: len(page)], rows[len(page) :]
    context = {
        "only": only,
        "page": page,
        "tasks": [row for row in current if row.is_task],
        "news": [row for row in current if not row.is_task],
        "newest_unread": next(iter(_newest_unread(user, only)), None),
        "earlier": earlier,
        "own_projects": projects,
    }
    return render(request, "notifications/for_me.html", context)


def _id_from(given: str) -> int:
    return int(given) if re.fullmatch(r"[0-9]{1,18}", given) else 0


@project_page(Level.VIEW, ("GET", "POST"))
def following(request: HttpRequest, access: Access) -> HttpResponse:
    project, user = access.project, user_of(request)
    followed = followed_by(project, user)
    used = ledger_view(project).labels("domain")
    names = {name.casefold(): name for name in (*followed, *used)} | project.domain_names
    if request.method == "POST":
        chosen = {name.casefold() for name in request.POST.getlist("domains")}
        follow_only(project, user, chosen & names.keys())
        messages.success(request, "Saved the domains that you follow.")
        return redirect("following", project.slug)
    domains = [(name, key in followed) for key, name in sorted(names.items())]
    return render(request, "notifications/following.html", {"domains": domains})


class FrequencyForm(PlainForm):
    frequency = forms.ChoiceField(label="Mail me", choices=mail_outbox.Frequency.choices)


class ForgottenPasswordForm(PlainForm):
    email = forms.EmailField(label="E-mail address", max_length=254)


@signed_in
def mail_choice(request: HttpRequest) -> HttpResponse:
    require_mail()
    user = user_of(request)
    form = FrequencyForm(
        request.POST or None, initial={"frequency": mail_outbox.frequency_of(user)}
    )
    if form.is_valid():
        mail_outbox.choose_frequency(user, form.cleaned_data["frequency"])
        messages.success(request, "Your choice is saved.")
        return redirect("mail_choice")
    digest = mail_outbox.next_digest(user)
    context = {"form": form, "digest_time": f"{digest:%H:%M} ({digest.tzinfo})"}
    return render(request, "notifications/mail_choice.html", context)


@csrf_exempt  # mail clients post here with no cookie (RFC 8058); the key authenticates
@never_cache
def stop_mail(request: HttpRequest) -> HttpResponse:
    """A GET only asks, since scanners open every link in a mail."""
    person = mail_outbox.user_to_stop(request.GET.get("key", ""))
    if request.method == "POST":
        mail_outbox.choose_frequency(person, mail_outbox.Frequency.NEVER)
    stopped = mail_outbox.frequency_of(person) == mail_outbox.Frequency.NEVER
    return render(
        request, "notifications/stop_mail.html", {"address": person.email, "stopped": stopped}
    )


def forgot_password(request: HttpRequest) -> HttpResponse:
    require_mail()
    form, status = ForgottenPasswordForm(request.POST or None), 200
    if form.is_valid():
        try:
            ask_for_reset(form.cleaned_data["email"], caller=request.META.get("REMOTE_ADDR", ""))
        except TooManyResets as refusal:
            form.refuse(refusal)
            status = refusal.status
        else:
            messages.success(
                request,
                "If an account with a password has that address, a link is on its way. "
                "If none comes, ask a site admin for a reset link.",
            )
            return redirect("sign_in")
    context = {
        "form": form,
        "heading": "Forgot your password?",
        "lead": "Give your account's address, and we mail you a link to choose a new one.",
        "button": "Mail me a link",
    }
    return render(request, "accounts/form.html", context, status=status)
