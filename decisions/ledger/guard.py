"""The guard that every write passes, so that nothing comes into force without its approvals.

It compares the decisions in force before and after a write. So it judges what the entries did,
whatever kind they are and whichever feature wrote them.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from decisions.errors import Stale
from decisions.ledger import payloads
from decisions.ledger.correction_entries import edited_by
from decisions.ledger.derived_values import ENDINGS
from decisions.ledger.lock import lock_cache, requires_lock
from decisions.ledger.lookup import at, batches, each_at, find, find_all
from decisions.ledger.payloads import SIGN_OFF_LINK, WORDING, Fields, key_of, text, texts
from decisions.ledger.protection import (
    NeedsApproval,
    domain_approvers,
    domains_changed,
    domains_touched,
    required_approvers_line,
)
from decisions.ledger.sign_off import (
    Request,
    SignOff,
    require_signed_off,
    sign_off_of,
    sign_offs_at,
    sign_offs_in,
)
from decisions.models import Link, Project, Record, Status
from decisions.queries import prepared

_FORBIDDEN_IN_IMPORT = ("accepts", "supersedes", "reinstates", "corrects", SIGN_OFF_LINK)
_APPROVED_REQUEST = "approved request"

_DECIMAL_MARK = re.compile(r"(?<=\d)(?:\.|,(?!\d{3}))(?=\d)")
_IGNORED_CATEGORIES = "PZC"  # Unicode's punctuation, spaces and invisible characters


def _comparable(words: str) -> str:
    """Without case, spacing or punctuation, except that 1.5 is not 15."""
    folded = _DECIMAL_MARK.sub("^", unicodedata.normalize("NFKC", words).casefold())
    return "".join(c for c in folded if unicodedata.category(c)[0] not in _IGNORED_CATEGORIES)


def _statement(fields: Fields) -> str:
    return _comparable(text(fields.get("what")))


def _full_text(fields: Fields) -> str:
    return payloads.digest([_comparable(" ".join(texts(fields.get(name)))) for name in WORDING])


class AwaitingApproval(Stale):
    def __init__(self, sign_off: SignOff) -> None:
        self.proposal = sign_off.proposal
        self.names = ", ".join(each.name for each in sign_off.missing)
        super().__init__(
            f"This is the text of the proposal {self.proposal.id}, which still needs a yes from "
            f"{self.names}. Settle it there: the last yes puts it in force."
        )


@prepared
def _awaiting_approvers(project: Project) -> QuerySet[Record, int]:
    named = Link.objects.filter(project=project, target=OuterRef("key"), kind=SIGN_OFF_LINK)
    waiting = Record.objects.waiting().filter(Exists(named), project=project)
    return waiting.values_list("seq", flat=True)


class AwaitedTexts:
    """The texts of the waiting proposals that have approvers."""

    def __init__(self, project: Project, *, is_needed: bool = True) -> None:
        self._project, self._seqs = project, list[int]()
        if is_needed and project.has_sign_offs:
            self._seqs = sorted(_awaiting_approvers(project))
        self._holding: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._seqs)

    @cached_property
    def _by_statement(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for proposal in each_at(self._project, self._seqs):
            found[_statement(proposal.fields)].append(proposal.seq)
        return dict(found)

    def allow(self, formers: Iterable[Fields]) -> None:
        """Texts that were in force already. A proposal that repeats one takes nothing away."""
        for fields in formers if self else ():
            self._holding |= {_statement(fields), _full_text(fields)}

    def require_free(self, fields: Fields, own: SignOff | None = None) -> None:
        """`own` is the approved proposal that the text comes from.

        Of two proposals with one text, only an objection or the one asked first holds up the
        other, so they never wait for each other's silence.
        """
        if not self:
            return
        statement = _statement(fields)
        for proposal in each_at(self._project, self._by_statement.get(statement, [])):
            if not proposal.is_live or (own and own.proposal.seq == proposal.seq):
                continue
            full = _full_text(fields)
            is_new = full == _full_text(proposal.fields) and full not in self._holding
            if statement in self._holding and not is_new:
                continue
            other = sign_off_of(proposal)
            is_objected = any(each.last_verdict == "object" for each in other.missing)
            if other.missing and (not own or is_objected or other.asked_at < own.asked_at):
                raise AwaitingApproval(other)


@contextmanager
def carrying_out(sign_off: SignOff) -> Iterator[None]:
    """Lets the writes inside it do what this proposal asks, if its approvers have said yes."""
    lock_cache()[_APPROVED_REQUEST] = sign_off
    try:
        yield
    finally:
        lock_cache().pop(_APPROVED_REQUEST, None)


class _Effect(NamedTuple):
    """What a write did to one decision. None means that it was not in force."""

    record: Record
    before: Fields | None
    after: Fields | None

    def protected_domains(self) -> set[str]:
        project = self.record.project
        if self.before and self.after:
            return domains_changed(project, self.before, self.after)
        if self.after:
            return domains_touched(project, self.after)
        return {project.protected_domain(self.before or {})} - {""}


def _may_put_words_in_force(line: Fields) -> bool:
    if payloads.is_edit(line):
        return not line["changes"].keys().isdisjoint(WORDING)
    return line["type"] == "decision" or payloads.is_undo(line)


_COMPARED = ("seq", "mended", "type", "status")


@prepared
def _named_records(project: Project, keys: Sequence[str]) -> QuerySet[Record, Any]:
    return Record.objects.filter(project=project, key__in=keys).values_list(*_COMPARED)


@prepared
def _records_after(project: Project, head: int) -> QuerySet[Record, Any]:
    return Record.objects.filter(project=project, seq__gt=head).values_list(*_COMPARED)


class WriteGuard:
    """Make one under the lock before a write, and call `check` once its entries are derived.

    `head` is the last position before the write. `lines` are its normalised entries, or None for
    an import, which may affect any decision.
    """

    def __init__(self, project: Project, head: int, lines: Sequence[Fields] | None) -> None:
        self._project, self._head = project, head
        has_words = lines is None or any(map(_may_put_words_in_force, lines))
        self._awaited = AwaitedTexts(project, is_needed=has_words)
        self._is_active = bool(self._awaited or project.domain_approvers)
        self._keys: list[str] | None = None
        if lines is not None and not any(map(payloads.is_undo, lines)):
            self._keys = list({key_of(id) for line in lines for _, id in payloads.links_of(line)})
        self._before = self._in_force() if self._is_active else {}

    def _in_force(self) -> dict[int, str]:
        """The corrections of each decision in force that the write can reach, by position."""
        project = self._project
        if self._keys is None:
            return dict(project.records.in_force().values_list("seq", "mended"))
        named = [row for keys in batches(self._keys) for row in _named_records(project, keys)]
        return {
            seq: mended
            for seq, mended, *kind in (*named, *_records_after(project, self._head))
            if kind == ["decision", Status.IN_FORCE]
        }

    @cached_property
    def _after(self) -> dict[int, str]:
        return self._in_force()

    def _effects(self, seqs: Iterable[int]) -> Iterator[_Effect]:
        before, after = self._before, self._after
        changed = sorted(seq for seq in seqs if before.get(seq) != after.get(seq))
        for record in each_at(self._project, changed):
            payload, seq = record.entry.payload, record.seq
            former = payloads.current_fields(payload, before[seq]) if seq in before else None
            yield _Effect(record, former, record.fields if seq in after else None)

    @requires_lock
    def check(self, records: Sequence[Record], request: Request | None = None) -> list[Fields]:
        """Raises if the write bypasses an approver. Returns the entries that must follow it."""
        follow_ups = require_signed_off(self._project, records)
        if not self._is_active:
            return follow_ups
        approved = self._approved_proposal(records)
        self._awaited.allow(each.before for each in self._effects(self._before) if each.before)
        for effect in self._effects(self._before.keys() | self._after.keys()):
            record, before, after = effect
            if (domains := effect.protected_domains()) and not _covers(approved, effect, domains):
                raise NeedsApproval(
                    self._project, domains, record.id if before else "", ends=not after
                )
            if after:
                self._awaited.require_free(after, approved)
                if approved and (not before or _statement(before) != _statement(after)):
                    follow_ups += _closing_copies(approved, record)
        carried = {line["about"] for line in follow_ups if line["type"] == "approvers"}
        for proposal in self._proposals_in(records):
            line = required_approvers_line(sign_off_of(proposal), request=request)
            if line and proposal.id not in carried:  # that line's own write adds them
                follow_ups.append(line)
        return follow_ups

    def _approved_proposal(self, records: Sequence[Record]) -> SignOff | None:
        keys = {key_of(id) for each in records for id in texts(each.fields.get("accepts"))}
        found = [*sign_offs_in(self._project, keys), lock_cache().get(_APPROVED_REQUEST)]
        return next((each for each in found if each and not each.missing), None)

    def _proposals_in(self, records: Sequence[Record]) -> Iterator[Record]:
        """Those that the write adds or corrects, or whose approvers it sets."""
        for record in records if self._project.domain_approvers else ():
            proposal: Record | None = record
            if record.is_edit:
                proposal = edited_by(record)
            elif record.is_sign_off and record.type == "approvers":
                proposal = find(self._project, record.fields["about"])
            if proposal and proposal.type == "proposal":
                yield proposal


def _covers(approved: SignOff | None, effect: _Effect, domains: set[str]) -> bool:
    """Whether the domains' approvers said yes to a proposal that showed this effect."""
    if approved is None:
        return False
    project, proposal = effect.record.project, approved.proposal
    required = {each.account for each in domain_approvers(project, domains)}
    if not required <= {each.account for each in approved.approved}:
        return False
    if effect.before is None:
        shown = project.protected_domain(proposal.fields)
        return project.protected_domain(effect.record.fields) == shown
    targets = find_all(project, texts(proposal.fields.get("would_supersede")))
    return effect.record.number in {each.number for each in targets.values()}


def _closing_copies(approved: SignOff, decision: Record) -> Iterator[Fields]:
    """Notes that end the other waiting proposals with this text, so that it is in force once."""
    project, statement = decision.project, _statement(decision.fields)
    waiting = project.records.waiting().exclude(seq=approved.proposal.seq).exclude(key="")
    for copy in each_at(project, sorted(waiting.values_list("seq", flat=True))):
        if _statement(copy.fields) == statement:
            yield {
                "type": "note",
                "what": f"The same words came into force as {decision.id}.",
                "why": "",
                "tags": [],
                "supersedes": [copy.id],
                "successor": decision.id,
                "timestamp": project.today().isoformat(),
                "source": decision.fields["source"],
            }


def lines_for_waiting(project: Project, *, after: int = 0) -> list[Fields]:
    """The lines that give the proposals after this position their domains' approvers."""
    if not project.domain_approvers:
        return []
    seqs = sorted(project.records.waiting().filter(seq__gt=after).values_list("seq", flat=True))
    lines = map(required_approvers_line, sign_offs_at(project, seqs))
    return list(filter(None, lines))


class ImportGuard:
    """An import may reject a proposal that has approvers, but not accept, reword or answer it.

    `objection_to` lets a preview leave out the lines for which the whole import would be refused.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._before = {each.proposal.key: each for each in sign_offs_in(project)}
        self._awaited = AwaitedTexts(project, is_needed=bool(self._before))
        self._left_out: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._before or self._project.domain_approvers)

    @cached_property
    def _protected(self) -> dict[str, str]:
        """The protected domain of each decision in force that has one, by key."""
        if not self._project.domain_approvers:
            return {}
        found = {}
        for key, facets in self._project.records.in_force().values_list("key", "facets"):
            domain, *_, tags = json.loads(facets)
            if name := self._project.protected_domain({"domain": domain, "tags": tags}):
                found[key] = name
        return found

    def objection_to(self, fields: Fields) -> str:
        """Why this normalised line cannot be imported, if it cannot. Call it in order."""
        links = [(kind, id, key_of(id)) for kind, id in payloads.links_of(fields)]
        for kind, id, key in links:
            if kind in _FORBIDDEN_IN_IMPORT and key in self._before:
                return _cannot_change(id)
            if kind in ENDINGS and key in self._protected:
                return _cannot_import(self._protected[key])
            if key in self._left_out and fields["type"] not in ("decision", "proposal"):
                return self._left_out[key]
        if fields["type"] == "decision" and not payloads.is_unconfirmed(fields):
            cause = self._objection(fields, domains_touched(self._project, fields), [])
            if cause and fields["id"]:
                self._left_out[key_of(fields["id"])] = cause
            return cause
        target = find(self._project, fields["about"]) if payloads.is_edit(fields) else None
        if target and target.status == Status.IN_FORCE and fields["type"] == "correction":
            after = payloads.with_changes(target.fields, fields["changes"])
            domains = domains_changed(self._project, target.fields, after)
            return self._objection(after, domains, [target.fields])
        return ""

    def _objection(self, fields: Fields, domains: set[str], formers: list[Fields]) -> str:
        if domains:
            return _cannot_import(min(domains))
        try:
            self._awaited.allow(formers)
            self._awaited.require_free(fields)
        except AwaitingApproval as refusal:
            return str(refusal)
        return ""

    @requires_lock
    def require_untouched(self, after: int) -> None:
        """Call after the import's entries, those `after` this position, have been applied."""
        links = self._project.links.filter(seq__gt=after, kind__in=_FORBIDDEN_IN_IMPORT)
        for key, before in self._before.items():
            now = sign_off_of(at(self._project, before.proposal.seq))
            # An `undo` line names entries by digest, so only its effect shows.
            if (
                links.filter(target=key).exists()
                or now.proposal.status == Status.UNDONE
                or len(now.lines) != len(before.lines)
                or now.proposal.corrected_at != before.proposal.corrected_at
            ):
                raise Stale(f"{_cannot_change(before.proposal.id)} Nothing was imported.")


def _cannot_change(id: str) -> str:
    return f"{id} has approvers here, so an import cannot accept it, change it or answer for them."


def _cannot_import(domain: str) -> str:
    return f"{domain} is protected, so an import cannot change it. Ask for approval instead."
