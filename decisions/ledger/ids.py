"""New ids, and the numbers that imported records had in their own logs."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import PurePosixPath

from django.db import connection
from django.db.models import QuerySet

from decisions.ledger.payloads import Fields, text
from decisions.models import IdCounter, Project
from decisions.queries import prepared

_OUR_ID = re.compile(r"(IRP-[0-9]{4}-[0-9]{2}-[0-9]{2}-)([0-9]+)")
# One of our ids in running text, but not in a URL or a file's name.
ID_MENTION = re.compile(r"(?<![\w/=-])IRP-[0-9]{4}-[0-9]{2}-[0-9]{2}-[0-9]+(?![\w/-]|\.\w)")
# "#51", but not "C#5", a URL's fragment or an HTML entity.
NUMBER_MENTION = re.compile(r"(?<![\w&#/])#([1-9][0-9]{0,8})(?![\w-]|[.,][0-9])")

_DATED_NAME = re.compile(r"(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])(?:[-_.]?[0-3]\d)?(?![^\W_])")
_NUMBERED_NAME = re.compile(r"(?:([a-z]{2,4})[-_ ]?)?(\d{1,6})(?!\d)", re.I | re.A)

# A counter is text without leading zeros, so a longer one is higher.
_ADVANCE_COUNTER = """
    INSERT INTO decisions_idcounter AS counter (project_id, prefix, last) VALUES (%s, %s, %s)
    ON CONFLICT (project_id, prefix) DO UPDATE SET last = excluded.last
    WHERE (LENGTH(excluded.last), excluded.last) > (LENGTH(counter.last), counter.last)
"""


def is_ours(id: str) -> bool:
    return bool(_OUR_ID.fullmatch(id))


def _highest(ids: Iterable[str]) -> dict[str, int]:
    highest: dict[str, int] = {}
    for id in ids:
        if found := _OUR_ID.fullmatch(id):
            highest[found[1]] = max(highest.get(found[1], 0), int(found[2]))
    return highest


@prepared
def _counter(project: Project, prefix: str) -> QuerySet[IdCounter, str]:
    return IdCounter.objects.filter(project=project, prefix=prefix).values_list("last", flat=True)


def unused_ids(project: Project, avoiding: Iterable[str] = ()) -> Iterator[str]:
    """Unused ids, made of the project's date and a counter. Nothing is reserved until `append`."""
    prefix = f"IRP-{project.today().isoformat()}-"
    last = _counter(project, prefix)
    used = max(int(last[0]) if last else 0, _highest(avoiding).get(prefix, 0))
    return (f"{prefix}{number:03d}" for number in count(used + 1))


def reserve(project: Project, ids: Iterable[str]) -> None:
    """Advances the counters past these ids. Pass link targets too, or a new id might be one."""
    if rows := [(project.pk, prefix, str(last)) for prefix, last in _highest(ids).items() if last]:
        with connection.cursor() as cursor:
            cursor.executemany(_ADVANCE_COUNTER, rows)


def own_number(fields: Fields) -> str:
    """Its number in its original log, such as "ADR-7". Empty if it has none besides its id."""
    return next(iter(number_spellings(fields)), "")


def number_spellings(fields: Fields) -> list[str]:
    """Spellings of the original number: the one to display, then others for search."""
    original = text(fields.get("original_id"))
    if original and original != fields["id"] and not is_ours(original):
        return [original]
    if fields["source"] != "adr" or not isinstance(mark := fields.get("imported"), dict):
        return []
    name = PurePosixPath(text(fields.get("source_ref"))).name
    # A file name gives a number only if the file holds this one record.
    is_own_file = text(mark.get("key")).startswith(f"file:{name}")
    found = _NUMBERED_NAME.match(name) if is_own_file and not _DATED_NAME.match(name) else None
    if found is None:
        return []
    series = (found[1] or "ADR").upper()
    return list(dict.fromkeys([f"{series}-{int(found[2])}", f"{series}-{found[2]}"]))
