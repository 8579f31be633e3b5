"""The backup file: its format, which tables it holds, and finding damaged entries in it.

It is gzipped JSON lines: a header, then the rows of each table that the header lists.
"""

import base64
import gzip
import json
import os
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import pydantic
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils import timezone
from django.utils.dateparse import parse_datetime

from decisions.errors import BadInput
from decisions.ledger import payloads
from decisions.ledger.chain import GENESIS, hash_of
from decisions.models import Entry

_FORMAT = "irp-web backup"
_VERSION = 1
_HEADER_BYTES = 64 << 20

# A table is backed up unless its model, or its whole app, is named in one of these two sets.
# Rebuilt after a restore, or computed again when it is next needed.
DERIVED = {
    "conflicts.keptanswer",
    "decisions.entryvector",
    "decisions.idcounter",
    "decisions.languagemodelreply",
    "decisions.link",
    "decisions.record",
}
# Work in progress, sessions and keys. A restored site starts without them.
TRANSIENT = {
    "axes",
    "sessions",
    "decisions.delivery",
    "decisions.exportpiece",
    "decisions.heartbeat",
    "decisions.job",
    "decisions.languagemodelkey",
    "decisions.outgoingmail",
    "decisions.upload",
    "irp_site.directmessage",
    "irp_site.sharedsecret",
    "irp_site.slackconnection",
}
# Every migrated site has these. They are copied all the same, since other rows name their ids.
MADE_BY_MIGRATE = ("auth.permission", "contenttypes.contenttype")

ENTRIES = "decisions.entry"
_CHANGED, _MISSING = "does not match its hash", "is missing, so the next could not be verified"


class Table(pydantic.BaseModel):
    model: str
    fields: list[str]
    rows: int


class Header(pydantic.BaseModel):
    format: str = _FORMAT
    version: int = _VERSION
    migrations: list[tuple[str, str]]
    # Each project's last position and hash, by its slug.
    heads: dict[str, tuple[int, str]]
    tables: list[Table]


def too_new(path: Path) -> BadInput:
    return BadInput(f"{path} was made by a newer irp-web: upgrade this one first.")


def damaged(path: Path) -> BadInput:
    return BadInput(f"{path} is cut off, damaged or not a backup: use another copy.")


@contextmanager
def temporary_backup(path: Path, header: Header, rows: Iterable[Sequence[Any]]) -> Iterator[Path]:
    """Writes a temporary file beside `path`, which is deleted unless `put_in_place` moves it."""
    try:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".irp-backup-")  # mode 600
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    draft, encode = Path(name), json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    try:
        with os.fdopen(handle, "wb") as file:
            with gzip.open(file, "wt", compresslevel=6, encoding="utf-8") as lines:
                lines.write(header.model_dump_json() + "\n")
                lines.writelines(encode(row) + "\n" for row in rows)
            file.flush()
            os.fsync(handle)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _as_text(value: object) -> str:
    """Text that the field's `to_python` reads. Django's encoder would cut off microseconds."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def checked_header(path: Path) -> Header:
    """The header, once the whole file has been read against its checksum and its counts."""
    try:
        with gzip.open(path) as lines:
            first = json.loads(lines.readline(_HEADER_BYTES))
            if first["format"] != _FORMAT:
                raise damaged(path)
            if first["version"] > _VERSION:
                raise too_new(path)
            header = Header.model_validate(first)
            if sum(1 for _ in lines) != sum(table.rows for table in header.tables):
                raise damaged(path)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise damaged(path) from None
    return header


def rows_of(path: Path) -> Iterator[list[Any]]:
    with gzip.open(path) as lines:
        lines.readline()
        yield from map(json.loads, lines)


def is_left_out(model: type[Model]) -> bool:
    return bool({model._meta.app_label, model._meta.label_lower} & (DERIVED | TRANSIENT))


def not_installed(holder: str, app: str) -> BadInput:
    """Rows cannot be copied or loaded without their app's models."""
    if app in ("account", "socialaccount"):
        return BadInput(
            f"{holder} holds single sign-on ties, which need the oidc extra: "
            "run `pip install '.[oidc]'` in the clone."
        )
    return BadInput(
        f"{holder} holds data of {app!r}, which is not installed here: "
        "use the version of irp-web that wrote it."
    )


def applied(loader: MigrationLoader) -> list[tuple[str, str]]:
    return sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)


def backed_up_models(
    loader: MigrationLoader, migrations: Collection[tuple[str, str]]
) -> dict[str, type[Model]]:
    """The models that a backup holds, by label, as they were after `migrations`."""
    if not migrations:
        return {}
    models = loader.project_state(list(migrations)).apps.get_models(include_auto_created=True)
    return {
        model._meta.label_lower: model
        for model in sorted(models, key=lambda model: model._meta.label_lower)
        if model._meta.managed and not model._meta.proxy and not is_left_out(model)
    }


class Damage(NamedTuple):
    project: int  # its primary key
    seq: int
    cause: str


def entry_from(fields: Sequence[str], row: Sequence[Any]) -> Entry:
    entry = Entry(**dict(zip(fields, row, strict=True)))
    if isinstance(written := entry.recorded_at, str):
        entry.recorded_at = parse_datetime(written)
    return entry


class Inspector:
    """Each entry holds the hash of the one before, so those after a damaged one can be verified."""

    def __init__(self) -> None:
        self.found: list[Damage] = []
        # The last position, and its hash as stored and as computed: either may be the damaged one.
        self._last: dict[int, tuple[int, list[str]]] = defaultdict(lambda: (0, [GENESIS]))

    def inspect(self, entry: Entry) -> list[Damage]:
        """A project's entries come in order."""
        seq, previous = self._last[entry.project_id]
        damage = [Damage(entry.project_id, lost, _MISSING) for lost in range(seq + 1, entry.seq)]
        is_dated = isinstance(entry.recorded_at, datetime)
        hashes = [hash_of(entry, each) for each in previous] if is_dated else []
        is_intact = entry.hash in hashes or (is_dated and bool(damage))
        if not is_intact:
            damage.append(Damage(entry.project_id, entry.seq, _CHANGED))
        self._last[entry.project_id] = (entry.seq, [entry.hash, *([] if is_intact else hashes[:1])])
        self.found += damage
        return damage


class Salvage:
    """Puts a note in each damaged entry's place, and recomputes the hashes that follow."""

    def __init__(self) -> None:
        self.inspector = Inspector()
        self.notes: list[Entry] = []  # to insert once the sound rows have taken their ids
        self._hashes: dict[int, str] = {}

    @property
    def rechained(self) -> set[int]:
        """The projects whose heads have changed."""
        return {note.project_id for note in self.notes}

    def sound_rows(self, fields: Sequence[str], rows: Iterable[list[Any]]) -> Iterator[list[Any]]:
        for row in rows:
            entry = entry_from(fields, row)
            damage = self.inspector.inspect(entry)
            self.notes += [self._chained(_note_for(each)) for each in damage]
            if all(each.seq != entry.seq for each in damage):
                row[fields.index("hash")] = self._chained(entry).hash
                yield row

    def _chained(self, entry: Entry) -> Entry:
        previous = self._hashes.get(entry.project_id, GENESIS)
        entry.hash = self._hashes[entry.project_id] = hash_of(entry, previous)
        return entry


def _note_for(damage: Damage) -> Entry:
    note = {
        "type": "note",
        "what": f"Entry {damage.seq} was damaged, and was left out when a backup was restored",
        "source": "restore",
        "timestamp": timezone.now().date().isoformat(),
    }
    return Entry(
        project_id=damage.project,
        seq=damage.seq,
        payload=payloads.dump(note),
        recorded_at=timezone.now(),
        recorded_by="restore",
    )
