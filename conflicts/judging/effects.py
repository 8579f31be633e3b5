"""What each verdict writes to the ledger, and how that is undone when the verdict is corrected."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.contrib.auth.models import User

from conflicts.checking import check_fields
from conflicts.engine.types import Match
from conflicts.judging.outcomes import OUTCOMES, REWORDINGS, Verdict, verdict_name
from conflicts.judging.recording import (
    Actor,
    carry_over,
    close_revised_away,
    is_clash,
    queue_pending_check,
    record_check,
)
from conflicts.models import Conflict, Judgment
from decisions.errors import BadInput, Stale
from decisions.ledger import changes
from decisions.ledger.append import append
from decisions.ledger.correction_entries import CORRECTABLE_TYPES
from decisions.ledger.corrections import Correction, correction_line
from decisions.ledger.fields import Act, carried
from decisions.ledger.identity import current_of, current_seqs
from decisions.ledger.lock import requires_lock
from decisions.ledger.lookup import at, at_positions, find_all, positions_named
from decisions.ledger.payloads import VERDICT_SOURCE, Fields, text, texts, with_changes
from decisions.ledger.protection import objection_to_exception
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Project, Record, Status
from decisions.notifications.inbox import Concerned


def taken_over(earlier: Record, newer: Record) -> Fields:
    """Fields, such as the domain, that the newer side lacks and inherits from the earlier."""
    if not {earlier.type, newer.type} <= set(CORRECTABLE_TYPES):
        return {}
    own = carried(newer, Act.REWORD)
    return {
        name: value for name, value in carried(earlier, Act.TAKE_OVER).items() if name not in own
    }


def is_someone_elses(record: Record, user: User | None) -> bool:
    """A decision with no owner is its recorder's, or else nobody's."""
    if record.type != "decision" or not (record.owner or record.entry.user_id):
        return False
    # A site admin need not be a member, and `Concerned` knows only members.
    if user and (record.owner or record.entry.recorded_by) == user.get_username():
        return False
    return user not in Concerned(record.project).by(record)


def needed_to_replace(earlier: Record, newer: Record, user: User | None) -> list[str]:
    """Which of `why` and `owner` the newer side lacks, if it replaces someone else's decision."""
    if newer.type not in CORRECTABLE_TYPES or not is_someone_elses(earlier, user):
        return []
    needed = [name for name in ("why", "owner") if not newer.fields.get(name)]
    # The reason is part of the wording, which only its approvers can change.
    if newer.project.protected_domain(newer.fields) or sign_off_of(newer).approvers:
        return [name for name in needed if name != "why"]
    return needed


def taking_over_line(earlier: Record, newer: Record, taken: Fields, *, source: str) -> Fields:
    """A correction that adds the inherited fields, since the newer side is already recorded."""
    if "review_on" in taken:
        taken = taken | {"review_on": earlier.review_on}
    reason = f"Filled in on replacing {earlier.id}."
    # Not validated: what is stored may be longer than a typed field allows.
    correction = Correction.model_construct(reason=reason, **taken)
    return correction_line(newer, correction, source=source)


class Step(NamedTuple):
    """An entry that a verdict ended, and what holds in its place today."""

    before: Record
    now: Record


@dataclass
class Undo:
    """The changes of a verdict that are still in effect, and so can be undone."""

    judgment: Judgment | None = None
    taken_out: list[Record] = field(default_factory=list)
    acceptances: list[Step] = field(default_factory=list)
    rewordings: list[Step] = field(default_factory=list)
    handed_over: list[str] = field(default_factory=list)  # names of the newer side's fields

    def __bool__(self) -> bool:
        return bool(self.taken_out or self.acceptances or self.rewordings)

    @property
    def protected_domains(self) -> set[str]:
        """Where it would change what is in force, which only the approvers there can do."""
        changed = [*self.taken_out, *(step.now for step in (*self.acceptances, *self.rewordings))]
        decisions = (each for each in changed if each.type == "decision")
        return {each.project.protected_domain(each.fields) for each in decisions} - {""}

    def preview(self, sides: list[Record]) -> list[Record]:
        """Copies of the sides as they would stand once this is done. Do not save them."""
        copies = [self._restored(side) for side in sides]
        for newer in copies[1:]:
            newer.fields = with_changes(newer.fields, dict.fromkeys(self.handed_over))
            if "review_on" in self.handed_over:
                newer.review_on = None
        return copies

    def _restored(self, side: Record) -> Record:
        restored = copy(side)
        for before in (step.before for step in self.rewordings if step.now == side):
            restored.fields = side.fields | {name: before.fields[name] for name in ("what", "why")}
        for proposal in (step.before for step in self.acceptances if step.now == side):
            restored.type, restored.status = "proposal", Status.PROPOSED
            targets = texts(proposal.fields.get("would_supersede"))
            restored.fields = side.fields | {"would_supersede": targets}
        if side in self.taken_out:
            restored.status = Status.PROPOSED if side.type == "proposal" else Status.IN_FORCE
        return restored


def undo_of(conflict: Conflict, judgments: Sequence[Judgment] | None = None) -> Undo:
    """The `Undo` of the latest verdict that has anything left to undo."""
    judgments = list(conflict.judgments.all()) if judgments is None else judgments
    undos = (_undo_of(conflict, each) for each in reversed(judgments))
    return next(filter(None, undos), Undo())


def current_entries(project: Project, ids: list[str]) -> list[Record]:
    """The entries with these ids, each followed to its acceptance or reinstatement."""
    found = positions_named(project, ids)
    current = current_seqs(project, found.values())
    return at_positions(project, [current[found[id]] for id in ids if id in found])


def _undo_of(conflict: Conflict, judgment: Judgment) -> Undo:
    project, undo = conflict.project, Undo(judgment)
    still_sides = [seq for seq in judgment.ended if seq in conflict.pair]
    ended = {record.seq: record for record in at_positions(project, still_sides)}
    for entry in at_positions(project, judgment.appended):
        if entry.type in ("note", "retirement") or "reinstates" in entry.fields:
            continue  # the verdict's note, or its undoing of the previous verdict
        if "accepts" in entry.fields:
            undo.acceptances += _steps(entry, "accepts")
            ended |= {record.seq: record for record in _named_by(entry, "supersedes")}
        elif judgment.outcome in REWORDINGS:
            undo.rewordings += _steps(entry, "supersedes")
    undo.taken_out = [record for record in ended.values() if not _is_reinstated(record)]
    if undo and judgment.handed_over and (newer := sides_of(conflict)[1]).is_live:
        now = carried(newer, Act.REWORD)  # a value that people have changed since is theirs
        undo.handed_over = [n for n, value in judgment.handed_over.items() if now.get(n) == value]
    return undo


def _named_by(entry: Record, link: str) -> list[Record]:
    return list(find_all(entry.project, texts(entry.fields.get(link))).values())


def _steps(entry: Record, link: str) -> list[Step]:
    """Empty if people have changed the entry since, because that is not the verdict's to undo."""
    now = current_of(entry)
    formers = [before for before in _named_by(entry, link) if not _is_reinstated(before)]
    return [Step(before, now) for before in formers if now.is_live]


def _is_reinstated(record: Record) -> bool:
    links = record.project.links.filter(kind="reinstates", target=record.key)
    return record.is_live or links.exists()


def sides_of(conflict: Conflict) -> list[Record]:
    """The earlier and the newer entry as they stand today; none if a side is not an entry."""
    if conflict.earlier_seq is None or conflict.newer_seq is None:
        return []
    return at_positions(conflict.project, [conflict.earlier_seq, conflict.newer_seq])


def taken_out(conflict: Conflict) -> list[Record]:
    """The sides that this conflict's own verdicts took out of force, and that are still out."""
    ended = {seq for judgment in conflict.judgments.all() for seq in judgment.ended}
    return [side for side in sides_of(conflict) if side.seq in ended]


def also_replaced(sides: list[Record], returning: Collection[Record] = ()) -> list[Record]:
    """The other entries that leave force if the newer side is a proposal and is accepted."""
    if not sides or sides[1].status != Status.PROPOSED:
        return []
    earlier, newer = sides
    targets = current_entries(newer.project, texts(newer.fields.get("would_supersede")))
    standing = (target for target in targets if target.is_live or target in returning)
    return list({target.seq: target for target in standing if target.seq != earlier.seq}.values())


def entries_to_check(conflict: Conflict, verdict: Verdict) -> Iterator[Fields]:
    """The texts that a verdict will append and check, each naming the side that it displaces."""
    sides = sides_of(conflict)
    undo = undo_of(conflict) if verdict.reinstate else Undo()
    yield from (record.fields for record in undo.taken_out)
    yield from (now.fields | {"supersedes": [now.id]} for _, now in undo.acceptances)
    for before, now in undo.rewordings:
        yield before.fields | {"supersedes": [now.id]}
    if sides and verdict.outcome == "withdraw" and sides[1].status == Status.PROPOSED:
        yield sides[1].fields | {"supersedes": [sides[0].id]}
    for rewording in verdict.rewordings:
        for side in (side for side in sides if side.id == rewording.id):
            why = rewording.why or side.fields["why"]
            yield side.fields | {"what": rewording.what, "why": why, "supersedes": [side.id]}


def retirement_reason(retirement: Record) -> str:
    """Its reason, without the conflict's name that a verdict stores in front of it."""
    reason = text(retirement.fields.get("reason"))
    return reason.split(": ", 1)[-1] if retirement.fields["source"] == VERDICT_SOURCE else reason


class Effects:
    """Writes one verdict's entries, and collects the positions that it appends and ends."""

    def __init__(
        self, conflict: Conflict, verdict: Verdict, actor: Actor, inherited: Collection[str] = ()
    ) -> None:
        self.inherited = inherited
        self.conflict, self.verdict, self.actor = conflict, verdict, actor
        self.project = conflict.project
        self.day = actor.at.astimezone(self.project.zone).date().isoformat()
        self.appended: list[int] = []
        self.ended: list[int] = []
        self.handed_over: Fields = {}
        self.supplied: Fields = {}  # typed for the newer side, as it replaces the earlier
        self.note: Fields = {}
        self.still_clashes = False

    @requires_lock
    def apply(self) -> None:
        as_seen = sides_of(self.conflict)
        if self.verdict.reinstate:
            self._undo(undo_of(self.conflict))
        outcome, sides = self.verdict.outcome, sides_of(self.conflict)
        if sides and outcome == "abandon":
            self._abandon(*sides)
        elif sides and outcome == "withdraw":
            self._withdraw(*sides)
        elif sides and outcome in REWORDINGS:
            self._reword(sides, as_seen)
        elif sides and self.verdict.until:
            self._require_live(*sides)
            if objection := objection_to_exception(sides[0], sides[1], self.actor.user):
                raise Stale(objection)
        if self.verdict.rewordings and not sides:
            raise BadInput(
                "apply to two ledger entries: edit a document itself.", field="rewordings"
            )
        if OUTCOMES[outcome].writes_note:
            self._write_note(sides)

    def _append(self, line: Fields, *, dated_as: Record | None = None) -> Record:
        day = dated_as.fields["timestamp"] if dated_as else self.day
        [record] = append(self.project, [line | {"timestamp": day}], user=self.actor.user)
        self.appended.append(record.seq)
        return record

    def _compose(self, side: Record, act: Act, **changed: Any) -> Fields:
        draft = changes.continuation(side, act, source=VERDICT_SOURCE, **changed)
        return changes.compose(self.project, draft)

    def _continue(
        self,
        side: Record,
        fields: Fields,
        *,
        everywhere: bool = False,
        dated_as: Record | None = None,
    ) -> list[Match]:
        """Check and append the entry that takes a side's place. Returns its warnings.

        Unless `everywhere` is set, another conflict of the side stays open only if its warning is
        raised again, or if it is not the check's to close. An undo passes the entry that it brings
        back as `dated_as`, since nothing was decided today.
        """
        outcome = check_fields(self.project, fields, heed_dismissals=False)
        record = self._append(fields, dated_as=dated_as)
        carry_over(self.project, side.seq, record.seq, only=None if everywhere else self.conflict)
        for other in self.project.conflicts.involving(side.seq):
            if other.until or other.origin not in (Conflict.Origin.CHECK, Conflict.Origin.PLAN):
                carry_over(self.project, side.seq, record.seq, only=other)
        if record.type == "decision" and not everywhere:
            close_revised_away(record, outcome.warnings, besides=self.conflict)
        record_check(record, outcome, self.actor, position=record.seq - 1, reworded=side.seq)
        self.conflict.refresh_from_db(fields=["earlier_seq", "newer_seq"])
        return outcome.warnings

    def _undo(self, undo: Undo) -> None:
        if undo.handed_over:
            reason = f"{self.conflict.name}: the verdict that handed these over was corrected."
            emptied = Correction.model_validate(
                dict.fromkeys(undo.handed_over) | {"reason": reason}
            )
            self._append(
                correction_line(sides_of(self.conflict)[1], emptied, source=VERDICT_SOURCE)
            )
            undo = undo_of(self.conflict)  # its records have changed
        for before, now in undo.rewordings:
            fields = self._compose(now, Act.REWORD, type=now.type, supersedes=[now.id])
            wording = {name: before.fields[name] for name in ("what", "why")}
            self._continue(now, fields | wording | {"reinstates": before.id}, dated_as=before)
        for _, now in undo.acceptances:
            reason = f"{self.conflict.name}: the verdict that accepted it was corrected."
            self._append(
                changes.retirement(self.project, now, reason=reason, source=VERDICT_SOURCE)
            )
        for record in undo.taken_out:
            self._reinstate(record, record)
        for proposal, now in undo.acceptances:
            self._reinstate(proposal, now)

    def _reinstate(self, record: Record, last: Record) -> None:
        """Reinstate `record`. `last` is its latest version, with any corrections made since."""
        fields = self._compose(last, Act.REINSTATE, type=record.type)
        if targets := current_entries(self.project, texts(record.fields.get("would_supersede"))):
            fields["would_supersede"] = list(dict.fromkeys(target.id for target in targets))
        # The link is added here, as only a verdict may bring back what is not a decision.
        self._continue(last, fields | {"reinstates": record.id}, everywhere=True, dated_as=record)

    def _require_live(self, *sides: Record) -> None:
        for side in sides:
            if side in taken_out(self.conflict):
                raise Stale(
                    f"An earlier verdict on {self.conflict.name} took {side.id} out of force: "
                    "choose to reinstate it as well."
                )
            changes.require_live(side)

    def _abandon(self, earlier: Record, newer: Record) -> None:
        self._require_live(earlier, newer)
        self.ended.append(newer.seq)
        if newer.status == Status.PROPOSED:
            self.note["rejects"] = newer.id
        else:
            reason = f"{self.conflict.name}: {self.verdict.rationale}"
            self._append(
                changes.retirement(self.project, newer, reason=reason, source=VERDICT_SOURCE)
            )

    def _withdraw(self, earlier: Record, newer: Record) -> None:
        self._require_live(newer)
        if (
            earlier.id in texts(newer.fields.get("supersedes"))
            and not self.conflict.judgments.all()
        ):
            self.ended.append(earlier.seq)  # chosen in the form: the entry itself says so
            self.handed_over = {
                name: value
                for name, value in carried(earlier, Act.TAKE_OVER).items()
                if name in self.inherited
            }
            return
        self._require_live(earlier)
        if not earlier.id:
            raise BadInput(
                "The earlier entry was imported without an id, so nothing can replace it."
            )
        self.ended.append(earlier.seq)
        taken = taken_over(earlier, newer) if self.verdict.take_over else {}
        taken |= self.supplied
        self.handed_over = taken
        if newer.status == Status.PROPOSED:
            replaced = [target.id for target in (*also_replaced([earlier, newer]), earlier)]
            fields = self._compose(newer, Act.ACCEPT, accepts=newer.id, supersedes=replaced)
            self._continue(newer, fields | taken, everywhere=True)
        elif newer.type == earlier.type:
            self.note |= {"supersedes": [earlier.id], "successor": newer.id}
            if taken:
                self._append(taking_over_line(earlier, newer, taken, source=VERDICT_SOURCE))
        else:  # only its own type supersedes an entry
            reason = f"{self.conflict.name}: {newer.id} stands instead."
            self._append(
                changes.retirement(self.project, earlier, reason=reason, source=VERDICT_SOURCE)
            )

    def _reword(self, sides: list[Record], as_seen: list[Record]) -> None:
        """`as_seen` are the sides before any undoing, whose ids the person named."""
        wanted = REWORDINGS[self.verdict.outcome]
        by_id = {seen.id: side for seen, side in zip(as_seen, sides, strict=True)}
        ids = [rewording.id for rewording in self.verdict.rewordings]
        for id in set(ids) - by_id.keys():
            for row in self.conflict.evidence.filter(source=id).exclude(seq=None):
                changes.require_live(at(self.project, row.seq or 0))
        if len(ids) != wanted or len(set(ids) & by_id.keys()) != wanted:
            how_many = "one" if wanted == 1 else "each"
            raise BadInput(f"must name {how_many} of {' and '.join(by_id)}.", field="rewordings")
        self._require_live(*sides)
        for rewording in self.verdict.rewordings:
            side = by_id[rewording.id]
            wording = {"what": rewording.what} | ({"why": rewording.why} if rewording.why else {})
            fields = self._compose(
                side, Act.REWORD, type=side.type, supersedes=[side.id], **wording
            )
            self.still_clashes = self._clashes(self._continue(side, fields))

    def _clashes(self, warnings: list[Match]) -> bool:
        """Whether the check warns of the two sides, given the warnings on the one just reworded."""
        for side in sides_of(self.conflict):
            if side.status == Status.PROPOSED and side.seq != self.appended[-1]:
                # Nothing is checked against a proposal, so it is checked the other way round.
                outcome = check_fields(self.project, side.fields, heed_dismissals=False)
                warnings = outcome.warnings
                if outcome.needs_model:
                    queue_pending_check(side, self.actor, position=self.appended[-1])
        return any(m.earlier.seq in self.conflict.pair and is_clash(m) for m in warnings)

    def _write_note(self, sides: list[Record]) -> None:
        verdict = self.verdict
        quoted = self.conflict.evidence.exclude(seq=None).values_list("source", flat=True)
        about = [side.id for side in (*sides, *sides_of(self.conflict))] or quoted
        optional = {
            "about": [id for id in dict.fromkeys(about) if id],
            "revisit_on": verdict.revisit_on and verdict.revisit_on.isoformat(),
            "until": verdict.until and verdict.until.isoformat(),
            "documents": list(
                self.conflict.evidence.filter(seq=None).values_list("source", flat=True)
            ),
            "blocks": verdict.blocks,
            "owner": verdict.owner,
        }
        label = verdict_name(self.conflict, verdict.outcome, verdict.until)
        note: Fields = {
            "type": "note",
            "what": f"{self.conflict.name}: {label}"
            + (f", until {verdict.until}" if verdict.until else ""),
            "why": verdict.rationale,
            "source": VERDICT_SOURCE,
            "tags": [],
            "conflict": self.conflict.name,
            "outcome": verdict.outcome,
        }
        self._append(note | {name: value for name, value in optional.items() if value} | self.note)
