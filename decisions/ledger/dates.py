"""The day that a timestamp names."""

import re
from datetime import date, datetime, tzinfo

from decisions.imports.formats.dates import Either, read_date

MONTH_ONLY = re.compile(r"[0-9]{4}-[0-9]{2}")


def written_day_of(timestamp: str, zone: tzinfo) -> date | None:
    """Also reads "12 Jan 2026", as imported lines may have it. 03/04/2026 names no one day."""
    if day := day_of(timestamp, zone):
        return day
    found = read_date(timestamp)
    readings = {iso for iso in (found if isinstance(found, Either) else [found]) if iso}
    if len(readings) != 1 or MONTH_ONLY.fullmatch(iso := readings.pop()):
        return None
    return day_of(iso, zone)


def day_of(timestamp: str, zone: tzinfo) -> date | None:
    """A moment falls on the project's local day. A plain date is the same day everywhere."""
    written = timestamp.strip()
    if MONTH_ONLY.fullmatch(written):
        written += "-01"
    # One of irp-capture's writers puts a Z after the offset.
    if written.endswith("Z"):
        written = re.sub(r"([+-][0-9]{2}:[0-9]{2})Z$", r"\1", written)
    try:
        moment = datetime.fromisoformat(written)
        return (moment.astimezone(zone) if moment.tzinfo else moment).date()
    except (ValueError, OverflowError):
        return None
