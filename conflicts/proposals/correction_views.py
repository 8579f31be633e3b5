"""The page and form on which an entry is corrected."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from conflicts.engine.types import Abandoned
from conflicts.judging.recording import Actor
from conflicts.proposals.check_panel import panel_for_request
from conflicts.proposals.corrections import ConcurrentEdit, correct, fields_to_check
from conflicts.proposals.forms import domain_choices
from conflicts.proposals.sign_off.requests import request_correction
from conflicts.tuning.views import method_context
from decisions.accounts.access import Access, Level
from decisions.accounts.people import resolved_owner
from decisions.errors import BadInput, Refusal, Stale, validated
from decisions.ledger.changes import dating_notices
from decisions.ledger.correction_entries import changes_to
from decisions.ledger.corrections import Correction, require_correctable
from decisions.ledger.dates import written_day_of
from decisions.ledger.fields import CORRECTABLE, label_of
from decisions.ledger.lookup import at
from decisions.ledger.payloads import (
    PLAN_TYPES,
    Fields,
    as_correctable,
    stated_confidence,
    text,
    texts,
)
from decisions.ledger.protection import NeedsApproval, protection_notice
from decisions.limits import WHAT_CHARS, WHY_CHARS
from decisions.models import Record
from decisions.web.forms import (
    ConfidenceField,
    DayField,
    ListField,
    OwnerField,
    PlainForm,
    TextArea,
    WhereDecidedField,
    replace_instead,
)
from decisions.web.guards import draft_key, is_fragment, project_page

_ONE_EACH = "One on each line."

_DETAILS = ("alternatives", "limits", "body")


class CorrectionForm(PlainForm):
    """Submits only the fields that were edited in it."""

    what = TextArea(max_length=WHAT_CHARS, rows=2)
    why = TextArea(required=False, max_length=WHY_CHARS, rows=4)
    domain = forms.CharField(required=False, widget=forms.TextInput({"list": "domains"}))
    tags = ListField(required=False, placeholder="With commas between")
    owner = OwnerField()
    where_decided = WhereDecidedField()
    confidence = ConfidenceField()
    timestamp = DayField(error_messages={"required": "Give the day on which it was decided."})
    review_on = DayField(required=False)
    alternatives = ListField(required=False, lines=True, help_text=_ONE_EACH)
    limits = ListField(required=False, lines=True, help_text=_ONE_EACH)
    body = TextArea(required=False, rows=5, help_text="Markdown works here.")
    reason = TextArea(label="What was wrong?", required=False, max_length=WHY_CHARS, rows=2)
    # How many corrections and reviews the entry had when the form was opened. It is a text input,
    # not a hidden one, so that Back or a saved draft restores it along with the other fields.
    seen = forms.IntegerField(min_value=0, widget=forms.TextInput({"hidden": True}))

    def __init__(self, data: QueryDict | None, record: Record) -> None:
        super().__init__(data)
        self.record, self._changes = record, list(changes_to(record))
        for name in CORRECTABLE:
            self.fields[name].label = label_of(name)
        self.initial = self._displayed(record.fields) | {"seen": len(self._changes)}
        seen = str(self.data.get("seen", ""))
        later = self._changes[int(seen) :] if seen.isdecimal() and len(seen) < 10 else []
        self.shown = later[0].before if later else record.fields
        cast(ConfidenceField, self.fields["confidence"]).offer(record.stated_confidence)

    def _displayed(self, fields: Fields) -> dict[str, str]:
        """An entry's fields as the form displays them."""
        fields = as_correctable(fields)
        displayed = {name: text(fields.get(name)) for name in CORRECTABLE}
        displayed["confidence"] = stated_confidence(fields.get("confidence"))
        for name in CORRECTABLE:
            if isinstance(field := self.fields[name], ListField):
                displayed[name] = field.prepare_value(texts(fields.get(name)))
            elif isinstance(field, DayField):
                displayed[name] = str(
                    written_day_of(displayed[name], self.record.project.zone) or ""
                )
        return displayed

    def _edited(self) -> list[str]:
        def as_sent(name: str, value: str) -> str:
            joiner = "\n" if isinstance(self.fields[name].widget, forms.Textarea) else ""
            return joiner.join(value.strip().splitlines())

        return [
            name
            for name, shown in self._displayed(self.shown).items()
            if name in self.data and as_sent(name, self.data[name]) != as_sent(name, shown)
        ]

    def clean(self) -> None:
        # An imported value may be one that we would refuse. Left alone, it is not sent.
        for name in set(CORRECTABLE).difference(self._edited()):
            self.errors.pop(name, None)
        if self.errors.pop("seen", None):
            self.add_error(None, "This form is incomplete. Open the page again.")

    def edits(self) -> dict[str, Any]:
        """The edits that are valid so far. Call after `is_valid`."""
        edits = {n: self.cleaned_data[n] for n in self._edited() if n in self.cleaned_data}
        if "owner" in edits:
            edits["owner"] = resolved_owner(self.record.project, edits["owner"])
        return edits | {n: str(edits[n] or "") for n in ("timestamp", "review_on") if n in edits}

    def explain(self, clash: ConcurrentEdit) -> Stale:
        """The same refusal, quoting the other person's values as the form shows them."""
        values = self._displayed(clash.current.fields)
        now = " ".join(f"“{label_of(name)}” is now “{values[name][:300]}”." for name in clash.names)
        return Stale(
            f"Someone changed this while your form was open. {now} "
            "Nothing was recorded. Send yours again if it should take the place of theirs."
        )

    def rebased(self, current: Record) -> "CorrectionForm":
        """A new form with the same edits, applied to the entry as it is now."""
        data = cast(QueryDict, self.data).copy()
        edited = self._edited()
        for name, value in CorrectionForm(None, current).initial.items():
            if name not in edited:
                data[name] = str(value)
        return CorrectionForm(data, current)


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def correct_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    project, record, status = access.project, at(access.project, seq), 200
    if record.type in PLAN_TYPES:
        return replace_instead(request, record)
    if request.method != "POST":
        require_correctable(record)
    form = CorrectionForm(request.POST if request.method == "POST" else None, record)
    if request.POST.get("record") and not is_fragment(request) and form.is_valid():
        try:
            return _record(request, access, form)
        except Refusal as refusal:
            if isinstance(refusal, Stale):
                form = form.rebased(at(project, seq))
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
        "domains": domain_choices(project),
        "details_open": any(form[name].errors or form[name].value() for name in _DETAILS),
    }
    return render(request, "proposals/correct.html", context, status=status)


def _check(request: HttpRequest, form: CorrectionForm) -> dict[str, Any]:
    record = form.record
    if form.is_bound and "what" in form.errors:
        return {"check_error": form.errors["what"][0]}
    try:
        changes = validated(Correction, form.edits() if form.is_bound else {}).changes()
    except BadInput as refusal:
        return {"check_error": form.error_message(refusal)}
    fields = fields_to_check(record, changes)
    panel = panel_for_request(request, record.project, fields, QueryDict(), besides=record.seq)
    return {
        "check": panel,
        "dating_notices": dating_notices(record.project, fields),
        "approval_notice": _approval_notice(record, fields),
    }


def _approval_notice(record: Record, corrected: Fields) -> str:
    project = record.project
    domains = {project.protected_domain(each) for each in (record.fields, corrected)} - {""}
    if not domains or record.type != "decision":
        return ""
    cause = protection_notice(project, domains, "a change of its text or domain", for_members=True)
    return f"{cause} Such a correction waits for approval."


def _record(request: HttpRequest, access: Access, form: CorrectionForm) -> HttpResponse:
    correction = validated(Correction, form.edits() | {"reason": form.cleaned_data["reason"]})
    actor = Actor.now(access.user)
    try:
        result = correct(form.record, correction, actor, source="web", shown=form.shown)
    except ConcurrentEdit as clash:
        raise form.explain(clash) from clash
    except NeedsApproval:
        return _send_for_approval(request, access, form, correction)
    for notice in result.get("notices", ()):
        messages.warning(request, notice)
    # The tag tells the browser which draft to forget.
    messages.success(request, "Corrected.", extra_tags=draft_key(request))
    return redirect(form.record)


def _send_for_approval(
    request: HttpRequest, access: Access, form: CorrectionForm, correction: Correction
) -> HttpResponse:
    proposal = request_correction(form.record, correction, user=access.user, source="web")
    message = "Sent for approval. The decision reads as before until then."
    messages.success(request, message, extra_tags=draft_key(request))
    return redirect(proposal)
