"""The proposal form and the check's warnings, as a Slack modal.

Its inputs have the names of the site's own form, so `ProposalPageForm` reads both.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any
from uuid import uuid4

from django.http import QueryDict
from django.template.defaultfilters import pluralize

from conflicts.judging.outcomes import EXCEPTION
from conflicts.kinds import KINDS
from conflicts.language_model_check import Asker
from conflicts.precedents import in_words
from conflicts.proposals.check_panel import (
    Card,
    approval_notice,
    check_panel,
    offered_choices,
)
from conflicts.proposals.forms import Takeover, domain_choices, suggested_domain, takeover_of
from decisions.accounts.access import Access
from decisions.accounts.people import members_of, signed_name
from decisions.ledger import payloads
from decisions.ledger.changes import dating_notices
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import FIELDS
from decisions.models import Record
from irp_site.integrations.slack.blocks import decision_url
from irp_site.integrations.slack.modals import (
    Inputs,
    Json,
    clipped,
    footnote,
    modal,
    paragraph,
    typed_in,
)

CALLBACK = "proposal_form"
TITLE = "Record a decision"
ASK_OWNER = "ask"
# A modal takes 100 blocks, and a warning up to seven.
_MOST_WARNINGS, _MOST_CLOSEST = 8, 3
_MOST_DOMAINS_NAMED = 12
_QUOTED_CHARS = 600
_TYPES = {"decision": "A decision, in force at once", "proposal": "A proposal, which waits"}


@dataclass(frozen=True)
class FormState:
    """What a form carries from one submission to the next."""

    channel: str
    project: int  # so that nothing is recorded elsewhere if the channel is tied to another
    token: str = field(default_factory=lambda: uuid4().hex)  # sent twice, it records once
    seen: str = ""  # the digest of the check that it shows
    provisional: Sequence[int] = ()  # see `misses_from`


class Check:
    """The check of a draft, with the notices that the site shows beside it."""

    def __init__(self, access: Access, draft: Draft) -> None:
        project, fields = access.project, draft.written()
        self._user = access.user
        self._panel = panel = check_panel(project, fields, QueryDict(), asker=Asker(access.user))
        self._warnings: list[Card] = panel["warnings"]
        self._takeovers = [takeover_of(card.record, draft, access.user) for card in self._warnings]
        self._notices = [
            *dating_notices(project, fields),
            approval_notice(project, fields, access.user),
        ]
        self.suggested_domain = suggested_domain(project, fields, panel)

    @property
    def provisional(self) -> list[int]:
        return [card.record.seq for card in self._warnings if card.match.basis == "language_model"]

    @property
    def digest(self) -> str:
        """Covers what a person must see before recording. A verdict holds for one text only."""
        warned = [
            (card.record.seq, card.match.earlier.what, self._panel["proposal"].what)
            for card in self._warnings
        ]
        repeated = [record.seq for record, _ in self._precedents()]
        return payloads.digest([warned, repeated, self._notices])

    def _precedents(self) -> Iterator[tuple[Record, str]]:
        if card := self._panel["duplicate"]:
            yield card.record, "Already decided. Recording yours would make a second copy."
        for proposal, record in self._panel["proposals"]:
            yield record, in_words(proposal)

    def blocks(self, inputs: Inputs) -> Iterator[Json]:
        yield paragraph("\n".join(filter(None, [self._summary(), *self._notices])))
        for record, remark in self._precedents():
            yield paragraph(f"{_quoted(record.title)}\n{remark}")
            yield _source(record)
        for card, takeover in zip(self._warnings[:_MOST_WARNINGS], self._takeovers, strict=False):
            yield from self._warning(card, takeover, inputs)
        if not self._warnings:
            yield from self._closest(inputs)

    def _summary(self) -> str:
        count, checked = len(self._warnings), self._panel["checked"]
        among = f"among {checked:,} decision{pluralize(checked)} in force."
        if not count:
            summary = f"Nothing flagged {among} That does not rule out a conflict."
        else:
            summary = f"{count} possible conflict{pluralize(count)} {among}"
        if count > _MOST_WARNINGS:
            summary += f" {_MOST_WARNINGS} fit here. The rest will wait under Conflicts."
        return f"{summary} {self._panel['notice']}".strip()

    def _warning(self, card: Card, takeover: Takeover, inputs: Inputs) -> Iterator[Json]:
        seq, match, choices = card.record.seq, card.match, offered_choices(card)
        labels = {each.outcome: each.label for each in choices}
        effects = [f"{each.label}: {each.effect}" for each in choices]
        if (ask := card.ask_owner)["member"] != self._user:
            labels[ASK_OWNER] = ask["label"]
            whom = f"asks {ask['name']}" if ask["member"] else "no member owns the earlier one"
            effects.append(f"{ask['label']}: Yours is saved as a proposal, and {whom}.")
        why = f"\nWhy: {clipped(match.earlier.why, _QUOTED_CHARS)}" if match.earlier.why else ""
        yield paragraph(f"{match.reason}\nEarlier: {_quoted(match.earlier.what)}{why}")
        yield _source(card.record, f"{KINDS[match.kind].name}, {match.severity} severity")
        hint = "\n".join(["If you choose nothing, this is recorded as an open conflict.", *effects])
        yield inputs.choice("static_select", f"outcome-{seq}", "Your verdict", labels, hint=hint)
        yield inputs.text(f"rationale-{seq}", "Why this verdict?")
        yield inputs.day(f"day-{seq}", "The day an exception runs out, or to come back on")
        if "withdraw" in labels and takeover.notices:
            yield footnote(" ".join(["If yours replaces it:", *takeover.notices]))
        if "withdraw" in labels and takeover.facts:
            facts = "; ".join(f"{each.label}: {each.shown}" for each in takeover.facts)
            label = f"If yours replaces it, yours takes over its {facts}"
            yield inputs.choice("checkboxes", f"afresh-{seq}", label, {str(seq): "Leave them out"})

    def _closest(self, inputs: Inputs) -> Iterator[Json]:
        cards = [each for each in self._panel["related"] if each is not self._panel["duplicate"]]
        for card in cards[:_MOST_CLOSEST]:
            seq, label = card.record.seq, f"Close to yours: {_quoted(card.match.earlier.what)}"
            yield inputs.choice("checkboxes", f"missed-{seq}", label, {str(seq): "This conflicts"})
            yield _source(card.record)


def _quoted(text: str) -> str:
    return f"“{clipped(text, _QUOTED_CHARS)}”"


def _source(record: Record, text: str = "") -> Json:
    return footnote(text, url=decision_url(record), label=record.key or "Open it")


def form_view(
    access: Access,
    state: FormState,
    values: QueryDict,
    *,
    check: Check | None = None,
    above: Sequence[Json] = (),
) -> Json:
    inputs = Inputs(values)
    carried: dict[str, Any] = asdict(state)
    if check:
        carried |= {"seen": check.digest, "provisional": check.provisional}
    blocks = [
        *above,
        footnote(f"In {access.project.name}"),
        inputs.text("what", FIELDS["what"].label, multiline=True, required=True),
        inputs.text("why", FIELDS["why"].label, multiline=True),
        *(check.blocks(inputs) if check else ()),
        {"type": "divider"},
        *_details(access, inputs, check.suggested_domain if check else ""),
    ]
    submit = "Record" if check else "Check"
    return modal(TITLE, blocks, callback=CALLBACK, submit=submit, state=carried)


def _details(access: Access, inputs: Inputs, suggested_domain: str) -> Iterator[Json]:
    domains = ", ".join(domain_choices(access.project)[:_MOST_DOMAINS_NAMED])
    hint = domains and f"Such as {domains}."
    if suggested_domain:
        hint = f"The closest decisions are in {suggested_domain}."
    yield inputs.text("domain", FIELDS["domain"].label, hint=hint)
    yield inputs.text("owner", FIELDS["owner"].label)
    yield inputs.text(payloads.WHERE_DECIDED, payloads.WHERE_DECIDED_ROW)
    yield inputs.day("timestamp", FIELDS["timestamp"].label, hint="Today, if left empty.")
    yield inputs.choice("radio_buttons", "record", "Record it as", _TYPES, required=True)
    members = {user.get_username(): signed_name(user) for user in members_of(access.project)}
    if len(members) > 1:
        hint = "With approvers it is a proposal, until all of them have said yes."
        yield inputs.choice("multi_static_select", "approvers", "Approvers", members, hint=hint)


def as_posted(view: Json, state: FormState) -> QueryDict:
    """A submitted modal, as the site's page would have posted it."""
    posted = typed_in(view)
    posted.setdefault("record", "decision")
    posted.setlist("provisional", [str(seq) for seq in state.provisional])
    for key in list(posted):
        name, _, seq = key.partition("-")
        if name in ("afresh", "missed") and seq:
            posted.appendlist(name, seq)
        elif name == "day":
            is_exception = posted.get(f"outcome-{seq}") == EXCEPTION
            if is_exception or posted.get(f"outcome-{seq}") == "defer":
                posted[f"{'until' if is_exception else 'revisit_on'}-{seq}"] = str(posted[key])
        elif name == "outcome" and posted[key] == ASK_OWNER:
            posted["record"] = f"ask-{seq}"
            del posted[key]
    return posted
