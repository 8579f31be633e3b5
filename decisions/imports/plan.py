"""Works out what an import would add, without writing anything."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.records import (
    Choices,
    Column,
    Doubt,
    LedgerLines,
    Line,
    LineSpool,
    Log,
    Remark,
    Spool,
)
from decisions.imports.history import History
from decisions.imports.id_clashes import PastUndos, owned_id, settle_clashes
from decisions.imports.review import STATUS_DOUBTS
from decisions.imports.similarity import Question
from decisions.jobs.progress import Progress, part_of, unwatched, watched
from decisions.ledger import payloads
from decisions.ledger.dates import written_day_of
from decisions.ledger.derived_values import ENDINGS
from decisions.ledger.guard import ImportGuard
from decisions.ledger.payloads import Fields, key_of
from decisions.models import Project, Status

_MAX_TYPES_COUNTED = 30


def _without_sign_off_bypasses(
    project: Project, lines: Sequence[Line]
) -> tuple[Sequence[Line], list[Remark]]:
    """Skips the lines that would bypass the approvers of a proposal or a domain."""
    if not (guard := ImportGuard(project)):
        return lines, []
    kept, left_out = LineSpool(), []
    for line in lines:
        if cause := guard.objection_to(payloads.normalised(line.value)):
            left_out.append(Remark(line.where, cause))
        else:
            kept.append(line, len(line.text))
    return (kept if left_out else lines), left_out


class _WarningFinder:
    """Finds problems in lines that are imported anyway. Call `of` for each line, in order.

    Ids are stored as hashes to save memory.
    """

    def __init__(self, project: Project, lines: Sequence[Line], *, dates: bool) -> None:
        self._zone, self._dates, self._links = project.zone, dates, 0
        # For each id that the ledger will hold, whether an entry has claimed it yet.
        self._claimed = {hash(key_of(owned_id(line.value))): False for line in lines}
        holders = project.records.holders().exclude(status=Status.UNCONFIRMED)
        self._claimed.update((hash(key), True) for key in holders.values_list("key", flat=True))
        replaced = project.links.filter(kind="supersedes").values_list("target", flat=True)
        self._replaced = set(map(hash, replaced))

    def of(self, fields: Fields) -> Iterator[str]:
        if own := key_of(owned_id(fields)):
            if self._claimed[hash(own)]:
                yield f"The id {own} is used twice. Both are kept; links act on both."
            self._claimed[hash(own)] = True
        for kind, target in payloads.links_of(fields):
            yield from self._of_link(own, kind, key_of(target))
        if fields["type"] not in payloads.TYPES and not (
            payloads.is_edit(fields) or payloads.is_undo(fields) or payloads.is_sign_off(fields)
        ):
            yield f"Its type '{fields['type'][:40]}' is not one we know: it is only kept."
        if (
            self._dates
            and fields["timestamp"]
            and written_day_of(fields["timestamp"], self._zone) is None
        ):
            yield f"'{fields['timestamp'][:80]}' is not a date, so it sorts as unknown."

    def _of_link(self, own: str, kind: str, target: str) -> Iterator[str]:
        self._links += 1
        if self._links > limits.LINKS:
            raise TooLarge(f"The file has more than {limits.LINKS:,} links: import it in parts.")
        if hash(target) not in self._claimed:
            yield f"'{kind}' names {target}, which is not in the ledger."
        elif target == own and kind == "supersedes":
            yield f"'{kind}' names {target}, which is the entry itself. It will be out of force."
        elif target == own:
            yield f"'{kind}' names {target}, which is the entry itself."
        elif kind == "supersedes":
            if hash(target) in self._replaced:
                yield f"{target} is superseded more than once."
            self._replaced.add(hash(target))


class Ending(NamedTuple):
    line: int  # which of the import's lines does it, from 0
    status: str


class Displaced(NamedTuple):
    """An existing entry that the import takes out of force."""

    seq: int
    ending: Ending


class Endings:
    """What an import takes out of force. Call `note` for each line, in order.

    Ids are stored as hashes to save memory.
    """

    def __init__(self) -> None:
        self._first: dict[int, Ending] = {}

    def __bool__(self) -> bool:
        return bool(self._first)

    def note(self, line: int, fields: Fields) -> None:
        for kind, target in payloads.links_of(fields):
            if kind in ENDINGS:
                status, type = ENDINGS[kind]
                self._first.setdefault(hash((key_of(target), type)), Ending(line, status.value))

    def of(self, key: str, type: str) -> Ending | None:
        found = (self._first.get(hash((key, acted_on))) for acted_on in (None, type))
        return min(filter(None, found), default=None)

    def displaced_in(self, project: Project) -> list[Displaced]:
        """The entries that are in force or proposed now, and will not be after the import."""
        if not self:
            return []
        live = project.records.filter(status__in=(Status.IN_FORCE, Status.PROPOSED))
        return sorted(
            Displaced(seq, ending)
            for seq, key, type in live.values_list("seq", "key", "type").iterator()
            if (ending := self.of(key, type))
        )


def fingerprint(displaced: list[Displaced]) -> str:
    """Lets an import check that it displaces exactly what its preview showed."""
    return payloads.digest([[seq, ending.status] for seq, ending in displaced])


@dataclass
class ImportPlan:
    new: Sequence[Line] = field(default_factory=list)
    repeats: int = 0
    skipped: Sequence[Remark] = field(default_factory=list)
    warnings: Sequence[Remark] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    doubts: Sequence[Remark] = field(default_factory=list)
    questions: Sequence[Question] = field(default_factory=list)  # all answered
    endings: Endings = field(default_factory=Endings)
    displaced: list[Displaced] = field(default_factory=list)
    is_recalled: bool = False  # whether choices remembered from an earlier import were used
    lacks_status: bool = False  # whether it is a table of decisions with no column for the status

    def counts_by_type(self) -> dict[str, int]:
        types = Counter[str]()
        for line in self.new:
            type = payloads.key_of(payloads.type_of(line.value))
            is_named = type in types or type in payloads.TYPES or len(types) < _MAX_TYPES_COUNTED
            types[type if is_named else "other"] += 1
        return dict(types.most_common())


def plan_import(
    project: Project, read: LedgerLines | Log, choices: Choices, progress: Progress = unwatched
) -> ImportPlan:
    if not (read.records if isinstance(read, Log) else read.lines):
        cause = f" ({read.skipped[0]})" if read.skipped else ""
        raise BadInput(f"Nothing here could be read as an entry{cause}.")
    progress(0)
    if isinstance(read, Log):
        history = History(project, read, choices)
        lines = history.lines()
        remarks = read.warnings + history.warnings
        plan = ImportPlan(lines, history.unchanged, read.skipped, remarks, read.columns)
        plan.questions, plan.doubts = history.questions, list(_doubts(read))
        fields = {column.field for column in read.columns}
        has_decisions = any("type" not in record.fields for record in read.records)
        plan.lacks_status = bool(fields) and "status" not in fields and has_decisions
    else:
        plan = _plan_lines(project, read, choices, part_of(progress, 0, 0.5))
        plan.doubts = list(_doubts(read.outline()))
    plan.new, left_out = _without_sign_off_bypasses(project, plan.new)
    if left_out:
        plan.skipped = Spool(chain(plan.skipped, left_out))
    if plan.new:
        finder = _WarningFinder(project, plan.new, dates=not isinstance(read, Log))
        found = _inspect(plan, finder, part_of(progress, 0.5, 1))
        plan.warnings = Spool(chain(plan.warnings, found))
        plan.displaced = plan.endings.displaced_in(project)
    return plan


def _doubts(log: Log) -> Iterator[Remark]:
    def described(doubt: Doubt) -> str:
        return f"{doubt.message} It says “{doubt.source}”." if doubt.source else doubt.message

    yield from (Remark("the file", described(doubt)) for doubt in log.doubts)
    for record in log.records:
        for doubt in record.doubts:
            outcome = ""
            if doubt.field in STATUS_DOUBTS and record.is_unsure and record.status == "proposed":
                outcome = " It is imported as a proposal."
            elif doubt.field == "link" and doubt.suggestion:
                outcome = " The link is not made until it is confirmed."
            yield Remark(record.where, described(doubt) + outcome)


def _inspect(plan: ImportPlan, finder: _WarningFinder, progress: Progress) -> Iterator[Remark]:
    """Finds warnings and endings in one pass, since each pass parses every line."""
    for number, line in enumerate(watched(plan.new, progress)):
        fields = payloads.normalised(line.value)
        plan.endings.note(number, fields)
        for text in finder.of(fields):
            yield Remark(line.where, text)


def _plan_lines(
    project: Project, reading: LedgerLines, choices: Choices, progress: Progress
) -> ImportPlan:
    if not project.records.exists():
        return ImportPlan(reading.lines, skipped=reading.skipped)
    lines, renamed = settle_clashes(project, reading.lines, rename=choices.rename_clashes)
    held, new = PastUndos(project).held_digests(lines), LineSpool()
    for line in watched(lines, progress):
        if held.get(digest := payloads.digest(line.value)):
            held[digest] -= 1
        else:
            new.append(line, len(line.text))
    return ImportPlan(new, len(lines) - len(new), reading.skipped, renamed)
