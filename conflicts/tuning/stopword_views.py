"""The Tuning page: each domain's rate and the words behind it, to preview, apply and revert."""

import zlib
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from conflicts.engine.setup import Setup
from conflicts.engine_inputs import setup_of
from conflicts.tuning.history import changed_domain
from conflicts.tuning.metrics import ENOUGH_VERDICTS, EarlierRate, Rate, RatesBySettings
from conflicts.tuning.replay import stopword_edit
from conflicts.tuning.results import Data
from conflicts.tuning.settings import Domains, ListsChange, change_lists, revert
from conflicts.tuning.suggestions import MIN_FALSE_ALARMS, is_safe_help, untried_suggestions
from conflicts.tuning.tasks import PREVIEW, SUGGESTIONS
from conflicts.tuning.views import latest_changes, method_context, named_job, replay_context
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, validated
from decisions.formatting import listed
from decisions.ledger.lock import locked
from decisions.models import Project
from decisions.projects import tidy_words
from decisions.text.languages import default_stopwords
from decisions.web.forms import PlainForm, WordsField, row_id
from decisions.web.guards import project_page

_PAGE = "tuning"
_CHANGES_SHOWN, _STOPWORDS_SHOWN, _MAX_ADDED = 3, 12, 20
_ASKED_FOR_SUGGESTIONS = {"page": _PAGE}


class StopwordForm(PlainForm):
    """Stopwords to add, or one to remove. Without a domain, they are the whole project's."""

    domain = forms.CharField(required=False, max_length=limits.NAME_CHARS)
    add = WordsField(label="Word", required=False)
    remove = forms.CharField(required=False)

    def clean_add(self) -> list[str]:
        words = tidy_words(self.cleaned_data["add"])
        if not words and not self.data.get("remove", "").strip():
            raise forms.ValidationError("Type a word to try.")
        if len(words) > _MAX_ADDED:
            raise forms.ValidationError(f"Try up to {_MAX_ADDED} words. For more, use Word lists.")
        if any(len(word) > limits.NAME_CHARS for word in words):
            raise forms.ValidationError(f"A word has at most {limits.NAME_CHARS} characters.")
        return words

    def drop_known_words(self, setup: Setup, domains: Domains) -> bool:
        """Leaves out the words that are stopwords already. With none left, the form is invalid."""
        domain, words = domains.name_of(self.cleaned_data["domain"]), self.cleaned_data["add"]
        new = [word for word in words if word not in setup.vocabulary(domain).stopwords]
        self.cleaned_data["add"] = new
        if words and not new:
            self.add_error("add", f"{_stopwords_now(words, 'already', domain)}.")
        return not self.errors

    def edit(self, project: Project, domains: Domains) -> Data:
        """What is asked for, with the `lists` that it makes of today's."""
        domain, add = domains.name_of(self.cleaned_data["domain"]), self.cleaned_data["add"]
        remove = [word] if (word := self.cleaned_data["remove"]) and not add else []
        lists = stopword_edit(setup_of(project), domain, add, remove)
        return {"page": _PAGE, "domain": domain, "add": add, "remove": remove, "lists": lists}


class DomainRow(NamedTuple):
    name: str  # "" for warnings without a domain, whose stopwords are the whole project's
    id: str
    rate: Rate  # under today's settings
    earlier: EarlierRate | None
    ever: Rate
    suggestions: list[Data]
    otherwise: Data | None  # the setting that was tried because no word helps
    ended: Data | None  # how many of its false alarms today's check would no longer raise
    stopwords: list[tuple[str, str]]  # each with the query that previews its removal
    more_stopwords: int


def _own_stopwords(setup: Setup, domain: str) -> list[str]:
    if domain:
        return list(setup.domains.get(domain.casefold(), {}).get("stopwords", ()))
    return sorted(set(setup.values["stopwords"]).difference(default_stopwords(setup.language)))


def _worst_first(row: DomainRow) -> tuple[float, int]:
    """A rate needs enough verdicts to rank by, and an earlier one needs something left to fix."""
    is_unsolved = row.suggestions or row.otherwise
    known = row.earlier.rate if row.earlier and is_unsolved else row.rate
    rate = (known.rate or 0) if known.has_enough_verdicts else 0
    return -rate, -row.ever.false_positives


def _domain_rows(
    setup: Setup, names: list[str], rates: RatesBySettings, found: Data, previewed: str | None
) -> list[DomainRow]:
    """The domains that have verdicts or stopwords, and the one that is being previewed."""
    ever, rows = rates.ever(), []
    for name in dict.fromkeys([*names, "", previewed or ""]):
        key, stopwords = name.casefold(), _own_stopwords(setup, name)
        if not (ever.get(key, Rate()).judged or stopwords or name == previewed):
            continue
        suggestions = [
            each
            | {"is_safe": is_safe_help(each) and each.get("real", 0) >= ENOUGH_VERDICTS}
            | {"query": urlencode({"domain": name, "add": " ".join(each["words"])})}
            for each in found["words"]
            if each["domain"] == key
        ]
        shown = stopwords[:_STOPWORDS_SHOWN]
        rows.append(
            DomainRow(
                name,
                f"domain-{zlib.crc32(key.encode()):x}",
                rates.of_domain(setup, name),
                rates.earlier(setup, name),
                ever.get(key, Rate()),
                suggestions,
                found.get("otherwise", {}).get(key),
                found.get("ended", {}).get(key),
                [(word, urlencode({"domain": name, "remove": word})) for word in shown],
                len(stopwords) - len(shown),
            )
        )
    return sorted(rows, key=_worst_first)


def _left_out(rows: list[DomainRow]) -> Data:
    """The domains whose verdicts dropped out of today's rate when their settings changed."""
    changed = {row.name or "No domain": row.earlier.rate.judged for row in rows if row.earlier}
    if not changed:
        return {}
    return {"names": listed(list(changed)), "judged": sum(changed.values())}


def _suggestions(project: Project, result: Data | None) -> Data:
    return result if result and "words" in result else {"words": untried_suggestions(project)}


@project_page(Level.ADMIN, methods=("GET", "POST"))
def tuning(request: HttpRequest, access: Access) -> HttpResponse:
    """One job at most is shown: the preview that was asked for, or else the search for words."""
    project = access.project
    if request.method == "POST":
        (_revert if "revert" in request.POST else _apply)(request, access)
        return redirect("settings_history" if "in_history" in request.POST else _PAGE, project.slug)
    setup, domains, rates = setup_of(project), Domains(project), RatesBySettings(project)
    form = StopwordForm(request.GET if {"add", "remove"} & request.GET.keys() else None)
    context: dict[str, Any] = method_context(project)
    edit: Data = {}
    found: Data
    if job := named_job(request, access, PREVIEW, _PAGE):
        edit = job.arguments["asked"]
    elif form.is_valid() and form.drop_known_words(setup, domains):
        edit = form.edit(project, domains)
    if context["asks_language_model"]:
        edit, found = {}, {"words": []}
    elif edit:
        context |= replay_context(request, access, PREVIEW, edit)
        searched = SUGGESTIONS.latest(project, _ASKED_FOR_SUGGESTIONS)
        found = _suggestions(project, searched.result if searched else None)
    else:
        context |= replay_context(request, access, SUGGESTIONS, _ASKED_FOR_SUGGESTIONS)
        found = _suggestions(project, context.get("result"))
    rows = _domain_rows(setup, domains.names, rates, found, edit.get("domain"))
    shown = {row.name for row in rows}
    context |= {
        "rate": rates.under(setup),
        "earlier": rates.earlier(setup),
        "ever": sum(rates.ever().values(), Rate()),
        "left_out": _left_out(rows),
        "enough": ENOUGH_VERDICTS,
        "fewest_alarms": MIN_FALSE_ALARMS,
        "rows": rows,
        "unjudged": [name for name in domains.names if name not in shown],
        "domains": domains.names,
        "form": form,
        "edit": edit,
        "also_refreshed": "" if edit else ",".join(["#advice", *(f"#{r.id}-words" for r in rows)]),
        "all_ended": found.get("all_ended"),
        "changes": latest_changes(project, rates, _CHANGES_SHOWN, tuning_only=True),
    }
    return render(request, "tuning/domains.html", context)


def _apply(request: HttpRequest, access: Access) -> None:
    project, form = access.project, StopwordForm(request.POST)
    if not form.is_valid():
        raise BadInput(" ".join(str(error) for errors in form.errors.values() for error in errors))
    with locked(project):  # so that the words join the list as it stands
        edit = form.edit(project, Domains(project))
        lists = validated(ListsChange, edit["lists"])
        change_lists(project, edit["domain"], lists, user=access.user)
    when = "now" if edit["add"] else "no longer"
    done = _stopwords_now(edit["add"] or edit["remove"], when, edit["domain"])
    messages.success(request, f"{done}.{_measured_rate(project, edit['domain'])}")


def _stopwords_now(words: list[str], when: str, domain: str) -> str:
    named = ", ".join(f"“{word}”" for word in words)
    state = f"is {when} a stopword" if len(words) == 1 else f"are {when} stopwords"
    return f"{named} {state} in {domain or 'the whole project'}"


def _revert(request: HttpRequest, access: Access) -> None:
    project = access.project
    version = get_object_or_404(project.settings_versions, pk=row_id(request.POST, "revert"))
    try:
        undone = revert(
            project, version, user=access.user, confirmed=request.POST.get("confirmed", "")
        )
    except BadInput as refusal:
        messages.error(request, f"Nothing was reverted. {refusal}")
        return
    if undone.left:
        done = "Part of that change is reverted." if undone.values else "Nothing was reverted."
        messages.warning(request, " ".join([done, *undone.left]))
    elif undone.values:
        measured = _measured_rate(project, changed_domain(version))
        messages.success(request, f"That change is reverted.{measured}")
    else:
        messages.success(request, "That change is already reverted.")


def _measured_rate(project: Project, domain: str) -> str:
    """A sentence to end a message with, if today's settings have had verdicts before."""
    rate = RatesBySettings(project).under(setup_of(project), domain)
    if not rate.judged:
        return ""
    return (
        f" With these settings, {domain or 'the project'} had a false-positive rate of "
        f"{rate.rate:.0%} ({rate.false_positives:,} of {rate.judged:,})."
    )
