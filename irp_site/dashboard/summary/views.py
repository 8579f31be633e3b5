"""A period's summary, to read, print or paste."""

from datetime import date
from functools import partial
from html import escape
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.safestring import SafeString

from decisions.accounts.access import Access, Level
from decisions.errors import NotFound
from decisions.formatting import url_for
from decisions.ledger.payloads import key_of
from decisions.search.periods import Period, presets, recent
from decisions.web.forms import DayField
from decisions.web.guards import absolute_url, project_page
from irp_site.dashboard.summary.report import (
    CHANGES_SHOWN,
    NOTHING_CHANGED,
    STILL_OPEN,
    WRITERS,
    Group,
    Summary,
    total_of,
)
from irp_site.dashboard.summary.rows import domain_chip, item_rows
from irp_site.dashboard.summary.sections import NAME_CHARS, Scope, one_line

_DOMAINS_OFFERED = 200


class PeriodForm(forms.Form):
    """Two days, or the name of a period. With neither, it gives the recent days."""

    since = DayField(label="From", required=False)
    until = DayField(label="To", required=False)
    period = forms.CharField(required=False)

    def __init__(self, query: QueryDict, today: date) -> None:
        super().__init__(query)
        self.today = today

    def clean(self) -> dict[str, Any]:
        given, named = self.cleaned_data, presets(self.today)
        if self.errors:
            return given
        first, last, name = given["since"], given["until"], given["period"]
        if first and first > (last or self.today):
            self.add_error("until", "Choose a day that is not before the one in From.")
        elif first:
            given["days"] = Period(first, last or self.today)
        elif last:
            self.add_error("since", "Choose the first day too.")
        elif name and name not in named:
            self.add_error(None, "We know no period of that name. Choose one here.")
        else:
            given["days"] = named[name].period if name else recent(self.today)
        return given


def summary_url(scope: Scope, period: Period, **more: str) -> str:
    """The URL holds both dates, so it shows the same period whenever it is opened."""
    query = {"since": period.first, "until": period.last, "domain": key_of(scope.domain)} | more
    given = {name: value for name, value in query.items() if value}
    return f"{url_for('summary', scope.project.slug)}?{urlencode(given)}"


@project_page(Level.PUBLIC)
def summary_page(request: HttpRequest, access: Access) -> HttpResponse:
    query = request.GET
    scope = Scope(access, query.get("domain", ""))
    form = PeriodForm(query, scope.today)
    if not form.is_valid():
        return render(
            request, "dashboard/summary/summary.html", _choices(scope, form, None), status=400
        )
    period = form.cleaned_data["days"]
    if not form.cleaned_data["until"]:
        kept = {name: query.get(name, "") for name in ("as", "only")}
        return redirect(summary_url(scope, period, **kept))
    summary, address = Summary(scope, period), summary_url(scope, period)
    earlier, later = period.shifted(-1), period.shifted(1)
    context = _choices(scope, form, period) | {
        "summary": summary,
        "address": address,
        "link": absolute_url(request, address),
        "earlier": earlier and summary_url(scope, earlier),
        "later": later and later.first <= scope.today and summary_url(scope, later),
    }
    if writer := WRITERS.get(query.get("as", "")):
        context["written"] = writer(partial(absolute_url, request)).write(summary, address)
        context["writers"] = [(name, each.label, each is writer) for name, each in WRITERS.items()]
    elif only := query.get("only"):
        if (section := summary.sections.get(only)) is None:
            raise NotFound("A summary has no such list.")
        page = Paginator(range(len(section)), CHANGES_SHOWN).get_page(query.get("page"))
        start = (page.number - 1) * CHANGES_SHOWN
        excerpt, codes = section.excerpt(CHANGES_SHOWN, start), section.domains[start:]
        chips = () if scope.domain else (domain_chip(scope, code) for code in codes)
        context |= {"page": page, "only": excerpt, "rows": item_rows(excerpt.items, chips=chips)}
    else:
        context["groups"] = groups = summary.groups()
        context["report"] = SafeString("".join(_group_html(summary, each) for each in groups))
        context["nothing_changed"] = not summary.has_changes and NOTHING_CHANGED
    return render(request, "dashboard/summary/summary.html", context)


def _group_html(summary: Summary, group: Group) -> str:
    """Built here for speed, like the rows inside it."""
    scope, name = summary.scope, escape(one_line(group.domain, NAME_CHARS)) or "No domain"
    if group.domain:
        name = f'<a href="{escape(url_for("domain", scope.project.slug, group.domain))}">{name}</a>'
    html = f'<section class="group-report {group.hue}"><h2 class="dot">{name}</h2>'
    for heading, excerpts in group.parts.items():
        html += f'<div class="part"><h3>{heading}</h3><ul>'
        for excerpt in excerpts:
            html += item_rows(excerpt.items, with_reason=heading != STILL_OPEN)
            if excerpt.left_out:
                key, figure, words = total_of(excerpt.key, excerpt.left_out)
                url = summary_url(scope, summary.period, domain=key_of(group.domain), only=key)
                html += f'<li class="more"><a href="{escape(url)}">{figure} more {words}</a></li>'
        html += "</ul></div>"
    return f"{html}</section>"


def _choices(scope: Scope, form: PeriodForm, period: Period | None) -> dict[str, Any]:
    offered = {*scope.view.labels("domain", _DOMAINS_OFFERED), scope.domain} - {""}
    named, domain = presets(scope.today).values(), key_of(scope.domain)
    options = (
        f'<option value="{escape(name)}"{" selected" * (name == domain)}>'
        f"{escape(one_line(name, NAME_CHARS))}</option>"
        for name in sorted(map(key_of, offered), key=str.casefold)
    )
    links = (f'<a href="{escape(summary_url(scope, days))}">{label}</a>' for label, days in named)
    return {
        "form": form,
        "domain": domain,
        "domain_options": SafeString("".join(options)),
        "preset_links": SafeString("".join(links)),
        "preset": next((label for label, days in named if days == period), "Other period"),
        "since": form.data.get("since", ""),
        "until": form.data.get("until", ""),
    }
