"""Verifies the hash chain and the derived state, and installs the append-only triggers."""

from collections import defaultdict
from collections.abc import Callable

from django.apps import apps
from django.db import connections, models

from decisions.errors import Refusal
from decisions.ledger import derive, derived_values
from decisions.ledger.chain import GENESIS, Head, hash_of
from decisions.ledger.correction_entries import CORRECTABLE_TYPES, target_of
from decisions.ledger.derive import Undone
from decisions.ledger.lock import snapshot
from decisions.ledger.numbering import Identity, Numbering
from decisions.models import Entry, Link, Project, Record, Status
from decisions.models.entries import AppendOnlyModel
from decisions.queries import prepared

_RECORD_COLUMNS = [field.attname for field in Record._meta.fields]
_LINK_COLUMNS = ("seq", "day", "kind", "source", "target")

_POSTGRES_TRIGGER_FUNCTION = """
CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_TABLE_NAME || ' is append-only';
END $$
"""


class BrokenLedger(Refusal):
    pass


@prepared
def _entry_at(project: Project, seq: int) -> models.QuerySet[Entry]:
    return Entry.objects.filter(project=project, seq=seq)


class _Edits:
    """Tracks corrections, reviews, undos, links and numbers from the ledger alone."""

    def __init__(self, project: Project) -> None:
        self._project = project
        # For each key, the positions of its entries; 0 for one that cannot be corrected.
        self._holders: dict[str, list[int]] = defaultdict(list)
        # For each position, the positions of the edits to it.
        self._edits_by_seq: dict[int, list[int]] = defaultdict(list)
        self.undone = Undone()
        self._numbering = Numbering(project, 0)
        self._identities: list[Identity] = []  # in ledger order
        self.links: list[Link] = []

    def read(self, entries: list[Entry]) -> None:
        """Call with every batch, in ledger order.

        It reads the records of earlier batches. If one of those is wrong, it is reported first.
        """
        records = [derived_values.record_of(self._project, entry) for entry in entries]
        for record in records:
            self._track(record)
            self.links += derived_values.links_of(record)
        self._identities += self._numbering.of_records(records)

    def _track(self, record: Record) -> None:
        self.undone.track(record)
        if record.is_edit:
            key, holder = target_of(record.fields)
            for seq in filter(None, self._holders[key][holder - 1 : holder]):
                self._edits_by_seq[seq].append(record.seq)
        if record.type != "retirement" and record.status != Status.UNCONFIRMED:
            self._holders[record.key].append(record.seq if record.type in CORRECTABLE_TYPES else 0)

    def record_of(self, entry: Entry) -> Record:
        record = derived_values.record_of(self._project, entry)
        record.number, record.first_seq = self._identities[entry.seq - 1]
        if seqs := [n for n in self._edits_by_seq.get(entry.seq, ()) if n not in self.undone.by]:
            derive.apply_changes(record, map(self._edit_at, seqs))
        self.undone.mark(record)
        return record

    def _edit_at(self, seq: int) -> Record:
        return derived_values.record_of(self._project, *_entry_at(self._project, seq))

    def update_link_days(self, links: list[Link]) -> None:
        """A link has its entry's date, which a correction may have changed."""
        edited = self._edits_by_seq.keys() & {link.seq for link in links}
        days = {seq: self.record_of(*_entry_at(self._project, seq)).day for seq in edited}
        for link in links:
            link.day = days.get(link.seq, link.day)


def verify(project: Project, *, known_head: str = "") -> Head:
    """Return the head, or raise an error that names the first bad entry.

    `known_head` is a hash noted earlier: it must still be in the chain.
    """
    with snapshot():
        project.refresh_from_db()
        vars(project).pop("domain_names", None)
        edits = _Edits(project)
        head = verify_chain(project, known_head=known_head.strip().lower(), each_batch=edits.read)
        links = [link for link in edits.links if link.seq not in edits.undone.by]
        edits.update_link_days(links)
        _verify_links(project, links)
        _verify_records(project, links, edits, head)
    return head


def verify_chain(
    project: Project,
    *,
    known_head: str = "",
    each_batch: Callable[[list[Entry]], None] | None = None,
) -> Head:
    """Like `verify`, for the entries alone. `each_batch` gets them once they have passed."""
    head = Head(0, GENESIS)
    head_found = known_head in ("", GENESIS)
    for entries in derive.entry_batches(project):
        for entry in entries:
            if entry.seq != head.seq + 1:
                raise BrokenLedger(f"Entry {head.seq + 1} is missing from the ledger.")
            if entry.hash != hash_of(entry, head.hash):
                raise BrokenLedger(f"Entry {entry.seq} does not match its hash: it was changed.")
            head = Head(entry.seq, entry.hash)
            head_found = head_found or entry.hash == known_head
        if each_batch:
            each_batch(entries)
    if not head_found:
        raise BrokenLedger(f"No entry has the hash {known_head}: the ledger was cut or rewritten.")
    return head


def _outdated(project: Project, seq: int) -> BrokenLedger:
    return BrokenLedger(
        f"The derived state of entry {seq} differs from the ledger: "
        f"run `irp-web rebuild {project.slug}`."
    )


def _verify_links(project: Project, links: list[Link]) -> None:
    expected = {tuple(getattr(link, name) for name in _LINK_COLUMNS) for link in links}
    if differing := expected ^ set(project.links.values_list(*_LINK_COLUMNS)):
        raise _outdated(project, min(differing)[0])


def _verify_records(project: Project, links: list[Link], edits: _Edits, head: Head) -> None:
    if project.records.filter(seq__gt=head.seq).exists():
        raise BrokenLedger(f"Entry {head.seq + 1} is missing from the end of the ledger.")
    links_by_target = defaultdict(list)
    for link in links:
        links_by_target[link.target].append(link)
    for entries in derive.entry_batches(project):
        rows = project.records.filter(seq__range=(entries[0].seq, entries[-1].seq))
        stored = {row["seq"]: row for row in rows.values(*_RECORD_COLUMNS)}
        for entry in entries:
            if stored.get(entry.seq) != _expected_row(edits.record_of(entry), links_by_target):
                raise _outdated(project, entry.seq)


def _expected_row(record: Record, links_by_target: dict[str, list[Link]]) -> dict:
    derived_values.apply_endings(record, links_by_target.get(record.key, []))
    return {name: getattr(record, name) for name in _RECORD_COLUMNS}


def install_triggers(using: str = "default") -> None:
    """Runs after every migration, because SQLite drops triggers when it rebuilds a table."""
    connection = connections[using]
    tables = connection.introspection.table_names()
    statements = _for_sqlite if connection.vendor == "sqlite" else _for_postgres
    with connection.cursor() as cursor:
        for model in apps.get_models():
            if issubclass(model, AppendOnlyModel) and model._meta.db_table in tables:
                for statement in statements(model):
                    cursor.execute(statement)


def _for_sqlite(model: type[models.Model]) -> list[str]:
    table = model._meta.db_table
    columns = {field.name: field.column for field in model._meta.fields}
    keys = [
        ("id",),
        *(c.fields for c in model._meta.constraints if isinstance(c, models.UniqueConstraint)),
    ]
    # INSERT OR REPLACE fires no delete trigger, so a taken key is refused before the insert.
    taken = " OR ".join(
        f"EXISTS (SELECT 1 FROM {table} WHERE "
        + " AND ".join(f"{columns[name]} = NEW.{columns[name]}" for name in key)
        + ")"
        for key in keys
    )
    return [
        f"CREATE TRIGGER IF NOT EXISTS {table}_guard_{event} BEFORE {event} ON {table} {when} "
        f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        for event, when in (("update", ""), ("delete", ""), ("insert", f"WHEN {taken}"))
    ]


def _for_postgres(model: type[models.Model]) -> list[str]:
    table = model._meta.db_table
    return [
        _POSTGRES_TRIGGER_FUNCTION,
        f"CREATE OR REPLACE TRIGGER {table}_guard BEFORE UPDATE OR DELETE OR TRUNCATE "
        f"ON {table} FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()",
    ]
