"""The word lists of the project and of each domain."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from conflicts.engine.setup import VOCABULARY_LISTS
from conflicts.tuning.settings import (
    Domains,
    EditForm,
    save_edit,
    stored_values,
    validated_changes,
)
from conflicts.tuning.tasks import PREVIEW
from conflicts.tuning.views import named_job, replay_context
from decisions.accounts.access import Access, Level
from decisions.ledger.payloads import text
from decisions.models import Project
from decisions.web.forms import ListField, WordsField
from decisions.web.guards import project_page


class GroupsField(ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(lines=True, required=False, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(", ".join, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[Any]:
        return [line.split(",") for line in super().clean(value)]


class ListsForm(EditForm):
    stopwords = WordsField(
        required=False, help_text="Words too common to count as a shared subject. Paste a list."
    )
    keep_words = WordsField(
        label="Words to keep",
        required=False,
        rows=2,
        help_text="These count, even if they are stopwords.",
    )
    synonyms = GroupsField(
        help_text="Words that mean the same, a group on each line: class, lesson"
    )
    rivals = GroupsField(help_text="Options of which you pick one, a group on each line: oak, ash")
    incompatible = GroupsField(
        label="Things that don't work together",
        help_text="A group on each line, such as: static hosting, websockets",
    )

    @property
    def typed(self) -> dict[str, Any]:
        """An item of several words, which the API can set, stays one item."""
        words = {
            name: WordsField.split_keeping_phrases(
                self.began.get(name, []), self.data.get(name, "")
            )
            for name in ("stopwords", "keep_words")
        }
        return super().typed | words


@project_page(Level.ADMIN, methods=("GET", "POST"))
def word_lists(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    job = None if request.POST else named_job(request, access, PREVIEW, "words")
    chosen = job.arguments["asked"]["domain"] if job else text(request.GET.get("domain"))
    domains = Domains(project)
    domain = domains.name_of(chosen.strip())
    current = stored_values(project, domain)
    if (name := request.GET.get("download", "")) in VOCABULARY_LISTS:
        return _download(f"{name}.txt", current[name])

    def preview_arguments(lists: dict[str, Any]) -> dict[str, Any]:
        began = {name: current[name] for name in lists}
        return {"page": "words", "domain": domain, "lists": lists, "began": began}

    asked = job.arguments["asked"] if job else {}
    context = replay_context(request, access, PREVIEW, asked) if asked else {}
    form = ListsForm.opened(request.POST, current, asked.get("lists", {}), asked.get("began", {}))
    if form.is_valid():
        with form.catching_refusals():
            if "save" in request.POST:
                save_edit(project, domain, form.typed, form.began, user=access.user)
                messages.success(request, "Saved. The check uses these words at once.")
                return redirect(_page_url(project, domain))
            asked = preview_arguments(validated_changes(project, domain, form.typed, form.began))
            context = replay_context(request, access, PREVIEW, asked)
    listed = sorted({*domains.names, domain} - {""}, key=str.casefold)
    context |= {"form": form, "domain": domain, "domains": listed}
    return render(request, "tuning/words.html", context)


def _page_url(project: Project, domain: str) -> str:
    return reverse("words", args=[project.slug], query={"domain": domain} if domain else None)


def _download(name: str, items: list[Any]) -> HttpResponse:
    lines = (item if isinstance(item, str) else ", ".join(item) for item in items)
    return HttpResponse(
        "".join(f"{line}\n" for line in lines),
        content_type="text/plain; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name) or ""},
    )
