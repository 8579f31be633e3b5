from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from conflicts.correcting import correct, fields_to_check
from conflicts.engine.types import Abandoned
from conflicts.judging.recording import Actor
from conflicts.views.check_panel import check_panel
from conflicts.views.client import is_waiting
from conflicts.views.correction_form import CorrectionForm
from conflicts.views.method_choice import method_context
from decisions.access import Access, Level
from decisions.errors import BadInput, Refusal, Stale, validated
from decisions.ledger.dating import dating_notices
from decisions.ledger.lookup import at
from decisions.ledger.mending import Correction, mendable
from decisions.ledger.payloads import PLAN_TYPES
from decisions.reading.indexing import ledger_view
from decisions.views.entry import replace_instead
from decisions.views.fields import SubmissionField
from decisions.views.guards import is_fragment, project_page
from decisions.views.kept_drafts import draft_key

_DETAILS = ("alternatives", "limits", "body")


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def correct_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    project, record, status = access.project, at(access.project, seq), 200
    if record.type in PLAN_TYPES:
        return replace_instead(request, record)
    if request.method != "POST":
        mendable(record)
    form = CorrectionForm(request.POST if request.method == "POST" else None, record)
    if request.POST.get("record") and not is_fragment(request) and form.is_valid():
        try:
            return _record(request, access, form)
        except Refusal as refusal:
            if isinstance(refusal, Stale):
                form = form.caught_up(at(project, seq))
            form.refuse(refusal)
            status = refusal.status
    try:
        context = _check(request, form) | {"correcting": True}
    except Abandoned:
        return HttpResponse(status=204)
    if is_fragment(request):
        return render(request, "proposals/check.html", context)
    context |= method_context(project) | {
        "record": form.record,
        "form": form,
        "draft_key": draft_key(request),
        "domains": sorted({*project.domain_names.values(), *ledger_view(project).labels("domain")}),
        "details_open": any(form[name].errors or form[name].value() for name in _DETAILS),
    }
    return render(request, "proposals/correct.html", context, status=status)


def _check(request: HttpRequest, form: CorrectionForm) -> dict[str, Any]:
    record, live = form.record, is_fragment(request)
    if form.is_bound and "what" in form.errors:
        return {"check_error": form.errors["what"][0]}
    try:
        changes = validated(Correction, form.edits() if form.is_bound else {}).changes()
    except BadInput as refusal:
        return {"check_error": form.worded(refusal)}
    fields = fields_to_check(record, changes)
    panel = check_panel(
        record.project,
        fields,
        QueryDict(),
        quick=live and request.POST.get("answer") != "full",
        wanted=partial(is_waiting, request) if live else None,
        besides=record.seq,
    )
    return {"check": panel, "dating_notices": dating_notices(record.project, fields)}


def _record(request: HttpRequest, access: Access, form: CorrectionForm) -> HttpResponse:
    correction = validated(Correction, form.edits() | {"reason": form.cleaned_data["reason"]})
    answer = correct(
        form.record,
        correction,
        Actor.now(access.user),
        source="web",
        key=SubmissionField.key(form),
        before_writing=form.require_unchanged,
    )
    for notice in answer.get("notices", ()):
        messages.warning(request, notice)
    # The tag tells the browser which draft to forget.
    messages.success(request, "Corrected.", extra_tags=draft_key(request))
    return redirect(form.record)
