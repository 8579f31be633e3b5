"""Handles imported ids that the project already uses, including those of an undone import."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from decisions.errors import Stale
from decisions.imports.formats.records import Line, LineSpool, Remark
from decisions.ledger import payloads
from decisions.ledger.ids import unused_ids
from decisions.ledger.lookup import briefs_at, each_at, positions_named
from decisions.ledger.payloads import Fields, key_of, text, texts
from decisions.models import Project, Record, Status

_ROWS_PER_FETCH = 50


class PastUndos:
    """What earlier undos mean for a new import.

    An undone id stays out of force for good, so a record that claims one gets a fresh id. A link to
    a decision that an undo restored is redirected to its new id.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        seqs = sorted(project.records.filter(type="undo").values_list("seq", flat=True))
        undos = (record for record in each_at(project, seqs) if record.is_undo)
        self._seqs = [record.seq for record in undos]

    def __bool__(self) -> bool:
        return bool(self._seqs)

    @cached_property
    def spent(self) -> set[str]:
        """The keys that can never be reused: only an undo, or undone entries, have them."""
        if not self:
            return set()
        holders = self._project.records.holders().exclude(status=Status.UNCONFIRMED)
        keys = set(holders.filter(status=Status.UNDONE).values_list("key", flat=True))
        keys.update(self._project.links.filter(seq__in=self._seqs).values_list("target", flat=True))
        return keys - set(holders.not_undone().values_list("key", flat=True)) - {""}

    @cached_property
    def restored(self) -> dict[str, str]:
        """The id of each restored copy, by its original's key. Only a copy has both links."""
        if not self:
            return {}
        links = self._project.links.values_list("seq", "target", "source")
        both = set(links.filter(kind="reinstates")) & set(links.filter(kind="supersedes"))
        return {old: new for _, old, new in sorted(both, reverse=True)}

    def current_id(self, id: str) -> str:
        seen = set()
        while key_of(id) in self.restored and id not in seen:
            seen.add(id)
            id = self.restored[key_of(id)]
        return id

    def renamed_records(self, lines: Sequence[Line]) -> QuerySet[Record]:
        """Records that an import renamed. Undone ones count if these lines include the undo."""
        project, counted = self._project, ~Q(status=Status.UNDONE)
        if self and any(payloads.is_undo(line.value) for line in lines):
            seq = OuterRef("seq")
            spans = project.import_spans.filter(first_seq__lte=seq, last_seq__gte=seq)
            imported = project.records.filter(Exists(spans), seq__in=self._seqs).not_undone()
            counted |= Q(left_at__in=imported.values("seq"))
        return project.records.filter(counted).exclude(original_key="")

    def held_digests(self, lines: Sequence[Line]) -> Counter[str]:
        """The digests of existing entries, which an import skips as duplicates.

        Undone entries count only if the file has their undo too, as our own export does.
        """
        records = self._project.records
        held = Counter(records.not_undone().values_list("digest", flat=True).iterator())
        for line in lines if self else ():
            if payloads.is_undo(line.value) and payloads.digest(line.value) in held:
                held.update(texts(line.value["entries"]))
        return held


class IdClash(Stale):
    def __init__(self, id: str, where: str) -> None:
        cause = f"The id {key_of(id)} in {where} belongs to a different entry in this project"
        super().__init__(f"{cause}: use --rename-clashes to give the newcomer a fresh id.")
        self.on_pages(f"{cause}.")


def owned_id(value: Fields) -> str:
    """The line's own id. Empty for a retirement or an unconfirmed line, which reuse another's."""
    borrowed = value.get("type") == "retirement" or payloads.is_unconfirmed(value)
    return "" if borrowed else text(value.get("id"))


def settle_clashes(
    project: Project, lines: Sequence[Line], *, rename: bool
) -> tuple[Sequence[Line], list[Remark]]:
    """Gives clashing lines fresh ids if `rename` is set, and otherwise raises `IdClash`."""
    undos = PastUndos(project)
    if earlier := _earlier_renames(lines, undos):
        lines = _all_renamed(lines, earlier)
    notes: list[Remark] = []
    if undos:
        lines, notes = _after_undos(project, lines, undos)
    clashing = _clashing(project, lines)
    if not clashing:
        return lines, notes
    if not rename:
        raise IdClash(*next(iter(clashing.items())))
    new_ids = dict(zip(clashing, unused_ids(project, avoiding=_keys_in(lines)), strict=False))
    remarks = [
        Remark(where, f"{id} is taken, so this entry becomes {new_ids[id]}.")
        for id, where in clashing.items()
    ]
    return _all_renamed(lines, new_ids), notes + remarks


def _after_undos(
    project: Project, lines: Sequence[Line], undos: PastUndos
) -> tuple[Sequence[Line], list[Remark]]:
    held = undos.held_digests(lines)
    spent: dict[str, str] = {}
    claimed = set()
    for line in lines:
        claimed.add(key_of(id := owned_id(line.value)))
        if key_of(id) in undos.spent and payloads.digest(line.value) not in held:
            spent.setdefault(id, line.where)
    new_ids = dict(zip(spent, unused_ids(project, avoiding=_keys_in(lines)), strict=False))
    # A link to an undone id that the file does not hold means the entry that was imported again.
    outside = undos.spent.intersection(_keys_in(lines)) - claimed
    again = positions_named(project, outside)
    ids_at = {brief.seq: brief.id for brief in briefs_at(project, sorted(again.values()))}
    imported_again = {name: ids_at[seq] for name, seq in again.items()}

    def with_new_ids(line: Line) -> Line:
        if payloads.digest(line.value) in held:
            return line
        line = _renamed(line, new_ids)
        if not payloads.is_undo(line.value):
            line = _renamed(line, imported_again, links_only=True)
        # One restoration at a time: an earlier import may hold the line as it was at any of them.
        for _ in undos.restored:
            followed = _renamed(line, undos.restored, links_only=True)
            if followed is line or payloads.digest(line.value) in held:
                break
            line = followed
        return line

    message = (
        f"An import that was undone used {len(spent):,} of these ids. Those entries get fresh "
        "ids, and are still found by their own."
    )
    return _rewritten(lines, with_new_ids), [
        Remark(where, message) for where in list(spent.values())[:1]
    ]


def _keys_in(lines: Sequence[Line]) -> Iterator[str]:
    for line in lines:
        fields = payloads.normalised(line.value)
        yield key_of(fields["id"])
        yield from (key_of(id) for _, id in payloads.links_of(fields))


def _clashing(project: Project, lines: Sequence[Line]) -> dict[str, str]:
    """Where each clashing id is first claimed."""
    holders = project.records.holders().exclude(status=Status.UNCONFIRMED).exclude(key="")
    existing = defaultdict(list)
    for key, digest in holders.values_list("key", "digest"):
        existing[key].append(digest)
    claims, own = dict[str, str](), set()
    for line in lines:
        if key_of(id := owned_id(line.value)) in existing:
            claims.setdefault(id, line.where)
            if id not in own and payloads.digest(line.value) in existing[key_of(id)]:
                own.add(id)
    # Where the file holds the project's own entry too, the id only repeats inside the file.
    return {id: where for id, where in claims.items() if id not in own}


def _earlier_renames(lines: Sequence[Line], undos: PastUndos) -> dict[str, str]:
    """The ids that an earlier import of these lines gave, so that repeating it adds nothing."""

    def content_digest(value: Fields) -> str:
        changeable = {"id", "original_id", *payloads.LINK_FIELDS}
        changeable |= {"entries"} if payloads.is_undo(value) else set()
        return payloads.digest({name: value[name] for name in value.keys() - changeable})

    # Newest first, so that an entry wins over the copy that an undo made of it.
    renamed = undos.renamed_records(lines).order_by("-seq")
    written = renamed.values_list("entry__payload", flat=True).iterator(_ROWS_PER_FETCH)
    copies = set(undos.restored.values())
    stored = [
        (text(value["original_id"]), text(value.get("id")), content_digest(value))
        for value in map(payloads.parse, written)
        if text(value.get("id")) not in copies or key_of(text(value["original_id"])) in undos.spent
    ]
    if not stored:
        return {}
    known = {id for old_id, new_id, _ in stored for id in (old_id, new_id)}
    claims = {
        id: content_digest(line.value) for line in lines if (id := owned_id(line.value)) in known
    }
    # A file that holds the renamed entry too is our own export, and needs no renaming.
    return {
        old: new for old, new, digest in stored if claims.get(old) == digest and new not in claims
    }


def _all_renamed(lines: Sequence[Line], new_ids: dict[str, str]) -> LineSpool:
    return _rewritten(lines, lambda line: _renamed(line, new_ids))


def _rewritten(lines: Sequence[Line], rewrite: Callable[[Line], Line]) -> LineSpool:
    """Also updates any undo line, which names earlier lines by digests that depend on ids."""
    has_undo = any(payloads.is_undo(line.value) for line in lines)
    rewritten, digests = LineSpool(), dict[str, str]()
    for line in lines:
        new = rewrite(line)
        if payloads.is_undo(new.value):
            value = new.value | {"entries": [digests.get(text(d), d) for d in new.value["entries"]]}
            new = new if value == new.value else Line(line.where, value, payloads.dump(value))
        if has_undo and new is not line:
            digests[payloads.digest(line.value)] = payloads.digest(new.value)
        rewritten.append(new, len(line.text))
    return rewritten


def _renamed(line: Line, new_ids: dict[str, str], *, links_only: bool = False) -> Line:
    def relinked(target: Any) -> Any:
        if isinstance(target, list):
            return [relinked(item) for item in target]
        return new_ids.get(text(target), target)

    value = dict(line.value)
    for name in payloads.LINK_FIELDS:
        if name in value:
            value[name] = relinked(value[name])
    keeps_id = payloads.is_unconfirmed(value) or (links_only and bool(owned_id(value)))
    if owned_id(value) in new_ids and not keeps_id:
        value["original_id"] = value["id"]
    if "id" in value and not keeps_id:
        value["id"] = relinked(value["id"])
    return line if value == line.value else Line(line.where, value, payloads.dump(value))
