"""A proposal's sign-off status, and the rule that only its approvers can accept it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple, NotRequired, TypedDict

from django.db.models import Exists, OuterRef, QuerySet

from decisions.errors import BadInput, Stale
from decisions.ledger import payloads
from decisions.ledger.correction_entries import Change, changes_to, target_of
from decisions.ledger.identity import original_entry, versions_of
from decisions.ledger.lock import requires_lock
from decisions.ledger.lookup import at, at_positions, batches, find, position_batches, states_of
from decisions.ledger.payloads import SIGN_OFF_LINK, Fields, key_of, text, texts, wording_of
from decisions.models import Entry, ImportSpan, Link, Project, Record, Status
from decisions.queries import prepared

# The links by which an entry takes a proposal's place.
_CONTINUING = ("accepts", "supersedes", "reinstates")


class Request(TypedDict):
    """What a proposal's last yes does to the decision `id`, instead of recording a new one."""

    act: Literal["retire", "correct", "reinstate"]
    id: str
    fields: NotRequired[list[str]]  # those to correct
    reason: NotRequired[str]


class Approver(NamedTuple):
    account: int
    name: str
    answer: Record | None = None  # their latest response, to any version of the text
    is_current: bool = False  # whether that response was to the current text

    @property
    def last_verdict(self) -> str:
        return text(self.answer.fields["verdict"]) if self.answer else ""

    @property
    def verdict(self) -> str:
        return self.last_verdict if self.is_current else ""


@dataclass(frozen=True)
class SignOff:
    proposal: Record
    proposer: int | None  # the account that recorded its first version
    approvers: list[Approver]
    decide_by: date | None
    lines: list[Record]  # oldest first, with those of the versions that it revises

    @property
    def approved(self) -> list[Approver]:
        return [each for each in self.approvers if each.verdict == "approve"]

    @property
    def missing(self) -> list[Approver]:
        return [each for each in self.approvers if each.verdict != "approve"]

    @property
    def objectors(self) -> list[int]:
        """The accounts whose latest answer, to any version of the text, is an objection."""
        return [each.account for each in self.approvers if each.last_verdict == "object"]

    @property
    def removals(self) -> list[tuple[str, Record]]:
        """Each name that was taken off the approvers, with the line that did it."""
        approver_lines = [line for line in self.lines if line.type == "approvers"]
        return [
            (name, line)
            for former, line in pairwise(approver_lines)
            for pk, name in zip(former.fields["accounts"], former.fields["users"], strict=True)
            if pk not in line.fields["accounts"]
        ]

    @property
    def request(self) -> Request | None:
        return next((line.fields["asks"] for line in self.lines if "asks" in line.fields), None)

    @property
    def asked_at(self) -> int:
        """The position from which its current text has waited for approvers."""
        return max(self.lines[0].seq, _last_reworded_at(self.proposal))

    def approver(self, account: int | None) -> Approver | None:
        return next((each for each in self.approvers if each.account == account), None)


class Loaded(NamedTuple):
    """What a page has already read of a decision, so that its sign-off needs no query."""

    versions: Sequence[Record] = ()
    lines: Sequence[Record] = ()  # as `lines_about` gives them for these versions
    changes: Sequence[Change] | None = None

    def has(self, record: Record) -> bool:
        return any(version.seq == record.seq for version in self.versions)

    def find(self, project: Project, id: str) -> Record | None:
        own = (version for version in self.versions if version.key == key_of(id))
        return next(own, None) or find(project, id)

    def lines_about(self, proposal: Record) -> list[Record]:
        if not self.has(proposal):
            return lines_about([proposal])
        return [line for line in self.lines if key_of(text(line.fields["about"])) == proposal.key]

    def changes_to(self, record: Record) -> Iterable[Change]:
        if self.changes is None or not self.has(record):
            return changes_to(record)
        return (each for each in self.changes if target_of(each.edit.fields).key == record.key)


_NOTHING_LOADED = Loaded()


def sign_off_of(proposal: Record, loaded: Loaded = _NOTHING_LOADED) -> SignOff:
    return _sign_off(proposal, loaded.lines_about(proposal), loaded)


def _sign_off(proposal: Record, lines: list[Record], loaded: Loaded = _NOTHING_LOADED) -> SignOff:
    first = proposal
    if lines and lines[0].fields.get("continues"):
        first, lines = _with_continued_lines(proposal, lines, loaded)
    wording = wording_of(proposal.fields)
    since = _last_reworded_at(proposal, loaded) if lines else 0
    approvers: dict[int | None, Approver] = {}
    day = None
    for line in lines:
        fields, account = line.fields, line.entry.user_id
        if line.type == "approvers":
            named = zip(fields["accounts"], fields["users"], strict=True)
            approvers = {pk: approvers.get(pk) or Approver(pk, name) for pk, name in named}
            day = fields.get("decide_by")
        elif account in approvers:
            is_current = line.seq > since and fields["wording"] == wording
            approvers[account] = approvers[account]._replace(answer=line, is_current=is_current)
    decide_by = date.fromisoformat(day) if day else None
    return SignOff(proposal, first.entry.user_id, list(approvers.values()), decide_by, lines)


def sign_offs_at(project: Project, seqs: Sequence[int]) -> Iterator[SignOff]:
    """`sign_off_of` the proposals at these positions, with one query for a batch's lines."""
    for batch in position_batches(project, seqs):
        proposals = at_positions(project, batch)
        lines = defaultdict(list)
        for line in _lines_naming(project, [proposal.key for proposal in proposals]):
            lines[key_of(text(line.fields["about"]))].append(line)
        for proposal in proposals:
            later = (line for line in lines[proposal.key] if line.seq > proposal.seq)
            yield _sign_off(proposal, sorted(later, key=lambda line: line.seq))


def _with_continued_lines(
    proposal: Record, lines: list[Record], loaded: Loaded
) -> tuple[Record, list[Record]]:
    """Adds the lines of the proposals that it continues, and gives the first of those."""
    if not loaded.has(proposal):
        proposals = [each for each in versions_of(proposal) if each.type == "proposal"]
        loaded = Loaded(proposals, lines_about(proposals))
    first, versions = proposal, {each.seq: each for each in loaded.versions}
    while lines and (former := lines[0].fields.get("continues")) and former != first.seq:
        # A revision may merge two proposals, and then continue one that is not its own version.
        first = versions.get(former) or at(proposal.project, former)
        lines = loaded.lines_about(first) + lines
    return first, lines


def proposal_behind(record: Record, loaded: Loaded = _NOTHING_LOADED) -> Record | None:
    """The record if it is a proposal, or else the proposal that it accepted."""
    if record.type != "decision":
        return record if record.type == "proposal" else None
    ids = texts(original_entry(record, loaded.versions).fields.get("accepts"))
    proposal = loaded.find(record.project, ids[0]) if ids else None
    return proposal if proposal and proposal.type == "proposal" else None


@prepared
def _lines_naming(project: Project, keys: Sequence[str]) -> QuerySet[Record]:
    links = Link.objects.filter(project=project, kind=SIGN_OFF_LINK, target__in=keys)
    lines = Record.objects.readable().filter(project=project, seq__in=links.values("seq"))
    return lines.filter(~is_imported())


def requests_among(project: Project, keys: Collection[str]) -> dict[str, Request]:
    """What each of the proposals with these keys asks for, if it is a request."""
    return {
        key_of(text(line.fields["about"])): line.fields["asks"]
        for batch in batches(list(keys) if project.has_sign_offs else [])
        for line in _lines_naming(project, batch)
        if "asks" in line.fields
    }


@prepared
def _waiting_to_replace(project: Project, key: str) -> QuerySet[Record]:
    links = Link.objects.filter(project=project, kind="would_supersede", target=key)
    records = Record.objects.readable().filter(project=project, seq__in=links.values("seq"))
    return records.filter(status=Status.PROPOSED)


def waiting_retirement(decision: Record) -> Record | None:
    """The request to retire this decision that waits for approval, if there is one."""
    waiting = {each.key: each for each in _waiting_to_replace(decision.project, decision.key)}
    requests = requests_among(decision.project, waiting)
    return next((waiting[key] for key, each in requests.items() if each["act"] == "retire"), None)


@prepared
def _with_sign_offs(project: Project, keys: Sequence[str]) -> QuerySet[Link, str]:
    links = Link.objects.filter(project=project, kind=SIGN_OFF_LINK, target__in=keys)
    return links.values_list("target", flat=True)


def sign_offs_in(project: Project, keys: Collection[str] | None = None) -> list[SignOff]:
    """Sign-offs of the proposals with these keys, or by default of all unaccepted proposals."""
    if keys is None:
        links = project.links.filter(kind=SIGN_OFF_LINK)
        named, left_out = set(links.values_list("target", flat=True)), ["undone", "accepted"]
    elif project.has_sign_offs:
        named = {key for batch in batches(list(keys)) for key in _with_sign_offs(project, batch)}
        left_out = ["undone"]
    else:
        return []
    proposals = (each for each in states_of(project, named) if each.type == "proposal")
    seqs = [each.seq for each in proposals if each.status not in left_out]
    return [sign_off for sign_off in sign_offs_at(project, sorted(seqs)) if sign_off.approvers]


def approvers_line(
    proposal: Record, approvers: Sequence[Approver], decide_by: date | None, *, source: str
) -> Fields:
    named: Fields = {
        "users": [each.name for each in approvers],
        "accounts": [each.account for each in approvers],
    }
    day = {"decide_by": decide_by.isoformat()} if decide_by else {}
    return _line("approvers", proposal, named | day, source)


def approval_line(proposal: Record, by: str, verdict: str, comment: str, *, source: str) -> Fields:
    values = {"by": by, "verdict": verdict, "comment": comment}
    payloads.require_storable(values)
    return _line("approval", proposal, values | {"wording": wording_of(proposal.fields)}, source)


def _line(type: str, proposal: Record, values: Fields, source: str) -> Fields:
    head = {"type": type, "schema": payloads.SIGN_OFF_SCHEMA, "about": proposal.id}
    return head | values | {"timestamp": proposal.project.today().isoformat(), "source": source}


def lines_about(proposals: Sequence[Record]) -> list[Record]:
    """The sign-off entries that this site wrote about these proposals, oldest first.

    Imported ones are ignored, because anyone can write a file.
    """
    starts = {proposal.key: proposal.seq for proposal in proposals}
    lines = _lines_naming(proposals[0].project, list(starts)) if proposals else []
    later = [line for line in lines if line.seq > starts[key_of(text(line.fields["about"]))]]
    return sorted(later, key=lambda line: line.seq)


def is_imported() -> Exists:
    """For a query on records or links: whether the row's entry came with an import."""
    last = Entry.objects.filter(project=OuterRef("project"), seq=OuterRef("last_seq"))
    spans = ImportSpan.objects.filter(
        project=OuterRef("project"), first_seq__lte=OuterRef("seq"), last_seq__gte=OuterRef("seq")
    )
    return Exists(spans.filter(Exists(last.filter(hash=OuterRef("last_hash")))))


def resets_approvals(change: Change) -> bool:
    """Whether it rewords a proposal, or moves it into or out of a protected domain."""
    project = change.edit.project
    is_moved = project.protected_domain(change.before) != project.protected_domain(change.after)
    return is_moved or wording_of(change.before) != wording_of(change.after)


def _last_reworded_at(proposal: Record, loaded: Loaded = _NOTHING_LOADED) -> int:
    """The position of the entry that gave the proposal its current text."""
    rewordings = (c for c in loaded.changes_to(proposal) if resets_approvals(c))
    if corrected_at := max((change.edit.seq for change in rewordings), default=0):
        return corrected_at
    # A proposal that comes back unchanged keeps the answers that it had.
    id = text(proposal.fields.get("reinstates"))
    former = loaded.find(proposal.project, id) if id else None
    if former is None or former.seq >= proposal.seq:
        return proposal.seq
    is_changed = resets_approvals(Change(proposal, former.fields, proposal.fields))
    return proposal.seq if is_changed else _last_reworded_at(former, loaded)


@requires_lock
def require_signed_off(project: Project, records: Sequence[Record]) -> list[Fields]:
    """Refuses entries just appended that put a proposal in force without every approval.

    Returns the lines that copy the approvers to each new version of a proposal.
    """
    carried_approvers = []
    for record in (record for record in records if not record.is_undo):
        kinds = _CONTINUING if record.type in ("decision", "proposal") else ("accepts",)
        keys = {key_of(id) for kind, id in payloads.links_of(record.fields) if kind in kinds}
        sign_offs = sign_offs_in(project, keys)
        if record.type != "proposal":
            for sign_off in sign_offs:
                _require_approved(sign_off, record)
        elif sign_offs:
            carried_approvers.append(_carried_approvers(sign_offs, record))
    return carried_approvers


def _require_approved(sign_off: SignOff, record: Record) -> None:
    proposal = sign_off.proposal
    if sign_off.missing:
        names = ", ".join(each.name for each in sign_off.missing)
        raise Stale(f"{proposal.id} still needs a yes from {names}. The last yes puts it in force.")
    if request := sign_off.request:
        if record.type == "note":  # it says that the request has been carried out
            return
        if request["act"] != "reinstate":
            raise Stale(
                f"{proposal.id} asks to {request['act']} {request['id']}, so it is not accepted "
                "as a new decision. An approver's yes carries it out."
            )
    if wording_of(record.fields) != wording_of(proposal.fields):
        raise Stale(
            f"This is not the text that the approvers of {proposal.id} said yes to. "
            "Accept it as it stands, or correct it, which asks them again."
        )


def _carried_approvers(sign_offs: list[SignOff], record: Record) -> Fields:
    waiting = [each for each in sign_offs if each.proposal.left_at == record.seq]
    if len(waiting) > 1:
        ids = " and ".join(each.proposal.id for each in waiting)
        raise BadInput(f"{ids} each have their own approvers: revise one at a time.")
    former = (waiting or sign_offs)[-1]
    source = record.fields["source"]
    line = approvers_line(record, former.approvers, former.decide_by, source=source)
    return line | {"continues": former.proposal.seq}
