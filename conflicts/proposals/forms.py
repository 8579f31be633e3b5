"""The proposal form, the values that it starts from, and the domain that it suggests."""

import re
from collections import defaultdict
from typing import Any, NamedTuple, cast

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict
from django.utils.text import Truncator

from conflicts.engine_inputs import setup_of
from conflicts.judging.effects import is_someone_elses
from decisions.accounts.people import Roster, resolved_owner
from decisions.errors import NotFound, validated
from decisions.ledger.changes import current_version, predating_notices
from decisions.ledger.corrections import as_seen, count_changes
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import CORRECTABLE, FIELDS, Act, carried, label_of
from decisions.ledger.lookup import find, find_all
from decisions.ledger.payloads import (
    PLAN_TYPES,
    WHERE_DECIDED,
    Fields,
    stated_confidence,
    text,
    texts,
    where_decided,
    with_where_decided,
)
from decisions.ledger.protection import protection_notice
from decisions.limits import WHAT_CHARS, WHY_CHARS
from decisions.models import Project, Record
from decisions.search.index_cache import ledger_view
from decisions.search.tokens import stems
from decisions.web.forms import (
    ConfidenceField,
    DayField,
    ListField,
    OwnerField,
    SeenField,
    TextArea,
    WhereDecidedField,
)
from decisions.web.picker import EntriesPicker, PickerForm

# Each way of starting from an earlier entry: the page's heading, and whether the text is copied.
STARTS = {
    "supersedes": ("Replace", True),
    "amends": ("Amend", False),
    "accepts": ("Accept", True),
    "reinstates": ("Bring back", True),
    "revises": ("Revise", True),  # a new proposal, with the text of a rejected one
}
_ACTS = {
    "supersedes": Act.REPLACE,
    "amends": Act.AMEND,
    "accepts": Act.ACCEPT,
    "reinstates": Act.REINSTATE,
    "revises": Act.ACCEPT,
}
# A text input cannot hold every stored value of these, such as a tag with a comma in it.
_AS_STORED = ("tags", "alternatives", "limits", "confidence")
# The fields in each collapsible section of the page.
_DETAILS = (
    *(WHERE_DECIDED, "timestamp", "review_on"),
    *("confidence", "alternatives", "limits", "body"),
)
_WORD = re.compile(r"\w+(?:[.,'’]\w+)*")
_BOTH_HOLD = "both"
_TITLE_CHARS = 80
_LINKS = ("supersedes", "amends", "rests_on")

# The check lists its closest entries however far they are. A lower score is a stray shared word.
_MIN_SUGGESTION_SCORE = 0.08


class Fact(NamedTuple):
    """A field that a new entry inherits from an earlier one, as the page shows it."""

    name: str
    label: str
    shown: str


class Takeover(NamedTuple):
    """What a replacement would also do with the entry at `seq`."""

    seq: int
    facts: list[Fact]
    notices: list[str]
    needs_reason: bool


class LapsedTarget(NamedTuple):
    """A decision that a proposal would replace, but that has left force since."""

    id: str
    record: Record | None  # None when an imported proposal names an id that is not here
    current: Record | None


class DroppedWords(NamedTuple):
    record: Record
    spans: list[tuple[int, int]]  # in its statement


def facts_in(fields: Fields) -> list[Fact]:
    return [Fact(name, text(label_of(name)), _shown(value)) for name, value in fields.items()]


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{text(name)}: {text(each)}" for name, each in value.items())
    return ", ".join(texts(value))


def takeover_of(record: Record, draft: Draft, user: User | None) -> Takeover:
    own, after = draft.inherited(), draft.inheriting(carried(record, Act.TAKE_OVER)).inherited()
    taken = {name: value for name, value in after.items() if name not in own}
    notices = predating_notices(draft.timestamp, [record])
    asks_afresh = not (draft.accepts or draft.reinstates) and is_someone_elses(record, user)
    if asks_afresh:
        taken.pop("owner", None)  # it is whoever the form names, or else its author
    if record.type == "decision" and (domain := record.project.protected_domain(record.fields)):
        cause = protection_notice(record.project, [domain], "replacing it", for_members=True)
        notices.append(f"{cause} Yours will go to them for approval, as a proposal.")
    return Takeover(record.seq, facts_in(taken), notices, asks_afresh and record.type == "decision")


def dropped_words(project: Project, fields: Fields) -> list[DroppedWords]:
    """For each entry that a draft replaces, the words of its statement that the draft lacks."""
    kept = set(_WORD.findall(fields["what"].casefold()))
    dropped = []
    for record in find_all(project, texts(fields.get("supersedes"))).values():
        words = _WORD.finditer(record.title)
        if spans := [word.span() for word in words if word[0].casefold() not in kept]:
            dropped.append(DroppedWords(record, spans))
    return dropped


def lapsed_targets(proposal: Record) -> list[LapsedTarget]:
    ids = texts(proposal.fields.get("would_supersede"))
    found = find_all(proposal.project, ids)
    return [
        LapsedTarget(id, record, record and current_version(record))
        for id in ids
        if (record := found.get(id)) is None or not record.is_live
    ]


class ProposalForm(PickerForm):
    what = TextArea(
        max_length=WHAT_CHARS,
        rows=2,
        placeholder="Such as: The free trial lasts 14 days",
    )
    why = TextArea(
        required=False,
        max_length=WHY_CHARS,
        rows=4,
        placeholder="What someone will want to know a year from now",
    )
    domain = forms.CharField(
        required=False, widget=forms.TextInput({"list": "domains", "placeholder": "Domain"})
    )
    tags = ListField(required=False, placeholder="Tags")
    owner = OwnerField(placeholder="Owner")
    where_decided = WhereDecidedField()
    confidence = ConfidenceField()
    timestamp = DayField(required=False, help_text="Today, if left empty.")
    review_on = DayField(required=False)
    alternatives = ListField(required=False, lines=True, help_text="One on each line.")
    limits = ListField(
        required=False, lines=True, help_text="What this choice cannot do, one on each line."
    )
    body = TextArea(required=False, rows=5, help_text="Markdown works here.")
    supersedes = EntriesPicker(
        types=("decision", "proposal"), help_text="They stop holding once yours is in force."
    )
    instead = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"invalid_choice": "%(value)s has left force too: choose again."},
    )
    amends = EntriesPicker(types=("decision",), help_text="They still hold, with your change.")
    rests_on = EntriesPicker(
        types=("decision", "proposal", *PLAN_TYPES),
        help_text="Yours makes sense only while they hold.",
    )
    replacement = forms.ChoiceField(
        required=False,
        widget=forms.RadioSelect,
        error_messages={
            "required": "Say whether its replacement ends.",
            "invalid_choice": "What replaced it has changed since: choose again.",
        },
    )
    why_back = TextArea(
        label="Why bring it back?",
        required=False,
        max_length=WHAT_CHARS,
        rows=2,
        placeholder="Optional. It is added as a note.",
    )
    accepts = forms.CharField(required=False, widget=forms.HiddenInput)
    reinstates = forms.CharField(required=False, widget=forms.HiddenInput)
    seen = SeenField()

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in self.fields.keys() & FIELDS.keys():
            self.fields[name].label = label_of(name)
        self.carried: Fields = {}
        self.lapsed: list[LapsedTarget] = []
        self.successor: Record | None = None  # what holds in place of the one being reinstated
        self.is_back_in_force = False
        self._start: tuple[str, Record] | None = None

    def start_from(self, link: str, record: Record) -> None:
        """Show what `record` hands on, and ask about targets that have since left force."""
        self._start, self.initial["seen"] = (link, record), str(count_changes(record))
        self.carried = carried(record, _ACTS[link])
        self.carried.pop("confirmed_by", None)  # whoever records the new entry confirms it
        if where_decided(self.carried):  # it has a field of its own
            rest = with_where_decided(self.carried.pop("context"), "")
            self.carried |= {"context": rest} if rest else {}
        cast(ConfidenceField, self.fields["confidence"]).offer(self.initial.get("confidence", ""))
        if self.carried.get("body"):
            self.fields["body"].help_text = f"Copied from {record.id}: edit it, or empty it."
        self.lapsed = lapsed_targets(record) if link == "accepts" and record.is_live else []
        cast(forms.ChoiceField, self.fields["instead"]).choices = {
            now.id: f"Replace what holds now: “{now.title}”"
            for target in self.lapsed
            if (now := target.current)
        }
        if link == "reinstates":
            self.fields["why"].label = "Why it was decided"
            self._ask_about_successor(record)

    def _ask_about_successor(self, record: Record) -> None:
        successor = current_version(record)
        self.is_back_in_force = bool(successor and successor.number == record.number)
        if successor is None or self.is_back_in_force or not successor.id:
            return
        self.successor, field = successor, cast(forms.ChoiceField, self.fields["replacement"])
        field.required = True
        field.choices = {successor.id: "It ends", _BOTH_HOLD: "It stays, so both are in force"}
        self.initial["replacement"] = successor.id

    def ask_for_reason(self, replaced: Record) -> None:
        """Say from the start what replacing someone else's decision needs. Its owner is offered."""
        self.initial.pop("why", None)
        self.carried.pop("why", None)
        why = self.fields["why"]
        why.help_text = f"Required, because {replaced.short_name} is someone else's decision."
        why.widget.attrs["aria-required"] = "true"

    def clean_owner(self) -> str:
        """An inherited owner is left as it is: it may be an outsider with a member's first name."""
        typed: str = self.cleaned_data["owner"]
        return typed if typed == self.carried.get("owner") else resolved_owner(self.project, typed)

    def owner_meant(self) -> str:
        """The owner's full name, if the box holds a first name or an account name."""
        owner = (self.cleaned_data if self.is_bound else self.initial).get("owner")
        name = Roster(self.project).full_names(owner) if owner else ""
        return name if name != str(self["owner"].value()).strip() else ""

    def require_reason_and_owner(self, replaced: Record, default_owner: str) -> None:
        """Call after `is_valid`, when the draft replaces someone else's decision."""
        self.cleaned_data["owner"] = self.cleaned_data.get("owner") or default_owner
        quoted = f"“{Truncator(replaced.title).chars(_TITLE_CHARS)}”"
        whose = f"{f'#{replaced.number}' if replaced.number else quoted} is someone else's decision"
        if not self.cleaned_data.get("why"):
            self.add_error("why", f"{whose}: say why you replace it.")

    def rebased_data(self, link: str, current: Record) -> QueryDict:
        """The posted data, with the entry's current values in the fields that were not edited."""
        data = cast(QueryDict, self.data).copy()
        former = as_seen(current, self.cleaned_data["seen"])
        shown, now = values_from(link, former), values_from(link, current)
        for name in self.fields.keys() & CORRECTABLE:
            old, new = (
                str(self.fields[name].prepare_value(v.get(name)) or "") for v in (shown, now)
            )
            if new != old and str(data.get(name, "")).split() == old.split():
                data[name] = new
        data["seen"] = str(count_changes(current))
        return data

    def has_details(self) -> bool:
        """Whether to open the details section, so that no value or error is hidden."""
        return self._uses(_DETAILS)

    def has_links(self) -> bool:
        """The heading already names the entry that the form starts from."""
        start = self._start
        added = tuple(
            name
            for name in _LINKS
            if self[name].errors
            or not (start and start[0] == name and texts(self[name].value()) == [start[1].id])
        )
        return self._uses(added) or any(self.data.get(f"{name}-search") for name in _LINKS)

    def _uses(self, names: tuple[str, ...]) -> bool:
        if self.repeats_earlier:
            return any(self[name].errors or self._is_edited(name) for name in names)
        return any(self[name].errors or self[name].value() for name in names)

    @property
    def repeats_earlier(self) -> bool:
        """Whether it offers an entry again as it was. Its unchanged values then stay folded."""
        return bool(self._start and self._start[0] in ("revises", "reinstates"))

    def _is_edited(self, name: str) -> bool:
        return self.is_bound and bool(self[name].value()) and not self._is_as_shown(name)

    def filled_counts(self) -> dict[str, int]:
        """How many fields of each section hold a value."""
        sections = {"details": _DETAILS, "links": _LINKS}
        return {
            section: sum(bool(self[name].value()) for name in names)
            for section, names in sections.items()
        }

    def other_facts(self) -> list[Fact]:
        """Inherited values that have no form field: the context, and the team's custom fields."""
        form_fields = self.fields.keys() & FIELDS.keys()
        return facts_in(
            {name: each for name, each in self.carried.items() if name not in form_fields}
        )

    def dropped(self) -> list[str]:
        return cast(QueryDict, self.data).getlist("dropped") if self.data else []

    def draft_values(self) -> dict[str, Any]:
        """What is valid so far, as a draft's fields. Call after `is_valid`."""
        values = {name: value for name, value in self.cleaned_data.items() if value or value == 0}
        values.pop("seen", None)
        values.pop("why_back", None)
        if "timestamp" in values:
            values["timestamp"] = values["timestamp"].isoformat()
        instead = values.pop("instead", [])
        if (ended := values.pop("replacement", _BOTH_HOLD)) != _BOTH_HOLD:
            instead = [*instead, ended]
        if instead or "supersedes" in self.data:
            values["supersedes"] = list(dict.fromkeys([*values.get("supersedes", []), *instead]))
        return values | {"source": "web"}

    def draft(self, **defaults: Any) -> Draft:
        """The typed values, plus the inherited ones that were not emptied or left out."""
        values = defaults | (self.draft_values() if self.is_bound else self._starting_values())
        where = values.pop(WHERE_DECIDED, "")
        untouched = [
            name for name in _AS_STORED if name in self.carried and self._is_as_shown(name)
        ]
        kept = [*untouched, *(fact.name for fact in self.other_facts())]
        emptied = (self.carried.keys() & self.data.keys()) - {*values, *kept}
        typed = {name: value for name, value in values.items() if name not in untouched}
        draft = validated(Draft, typed).inheriting({name: self.carried[name] for name in kept})
        return self._with_context(draft, where, {*emptied, *self.dropped()})

    def _with_context(self, draft: Draft, where: str, left_out: set[str]) -> Draft:
        """Add where it was decided to the inherited context, and remove the `left_out` fields."""
        had_one = self.initial.get(WHERE_DECIDED, "")
        if not (where := where if WHERE_DECIDED in self.data else had_one) and not had_one:
            return draft.without(left_out)
        rest = None if "context" in left_out else self.carried.get("context")
        context = with_where_decided(rest, where)
        return draft.model_copy(update={"context": context}).without(left_out)

    def _starting_values(self) -> dict[str, Any]:
        values = {name: value for name, value in self.initial.items() if value and name != "seen"}
        if ended := values.pop("replacement", None):
            values["supersedes"] = [ended]
        return values

    def _is_as_shown(self, name: str) -> bool:
        shown = self.fields[name].prepare_value(self.initial.get(name)) or ""
        return str(self[name].value() or "").splitlines() == str(shown).splitlines()


def starting_point(project: Project, query: QueryDict) -> tuple[str, Record] | None:
    for link in STARTS:
        if id := query.get(link):
            if record := find(project, id):
                return link, record
            raise NotFound(f"{id} is not in this project.")
    return None


def values_from(link: str, record: Record) -> dict[str, Any]:
    """The form's initial values, when it starts from an earlier entry."""
    stored = carried(record, _ACTS[link])
    values: dict[str, Any] = {
        name: texts(value) if isinstance(field, ListField) else ", ".join(texts(value))
        for name, value in stored.items()
        if (field := ProposalForm.base_fields.get(name)) and name in FIELDS
    }
    values |= {link: record.id, "domain": record.domain, WHERE_DECIDED: where_decided(stored)}
    if "confidence" in values:
        values["confidence"] = stated_confidence(values["confidence"]).strip().lower()
    values.pop("revises", None)  # only a note ties it to the rejected proposal
    if link in ("accepts", "revises"):
        lapsed = {target.id for target in lapsed_targets(record)}
        named = texts(record.fields.get("would_supersede"))
        values["supersedes"] = [id for id in named if id not in lapsed]
    return values


def suggested_domain(project: Project, fields: Fields, panel: dict[str, Any]) -> str:
    """For a draft with no domain, the protected domain of a decision that it is warned about.

    Failing that, the one with over half the score among the closest entries, and then a protected
    domain that the statement names, as "price" names Pricing.
    """
    if project.domain_of(text(fields.get("domain")), texts(fields.get("tags"))):
        return ""
    if protected := next((card for card in panel["warnings"] if card.is_protected), None):
        return project.protected_domain(protected.record.fields)
    weights: dict[str, float] = defaultdict(float)
    spellings: dict[str, str] = {}
    for card in (*panel["warnings"], *panel["close"]):
        if (domain := card.record.domain) and (
            card.match.warns or card.match.score >= _MIN_SUGGESTION_SCORE
        ):
            weights[spellings.setdefault(domain.casefold(), domain)] += card.match.score
    leading = (name for name, weight in weights.items() if weight > sum(weights.values()) / 2)
    return next(leading, "") or _protected_domain_named(project, fields["what"])


def _protected_domain_named(project: Project, statement: str) -> str:
    language = setup_of(project).language
    for key in project.domain_approvers:
        name = project.domain_names[key]
        if (words := set(stems(name, language))) and words <= set(stems(statement, language)):
            return name
    return ""


def domain_choices(project: Project) -> list[str]:
    """The domains that are set up or in use, for the field's list of suggestions."""
    return sorted({*project.domain_names.values(), *ledger_view(project).labels("domain")})


def with_domain_taken(data: QueryDict | None) -> QueryDict | None:
    """Apply the suggested domain. Without JavaScript, its button submits the form."""
    if data and (domain := data.get("take_domain")):
        data = data.copy()
        data["domain"] = str(domain)
    return data
