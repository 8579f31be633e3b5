"""Converts an entry's timestamp to a date."""

import re
from datetime import date, datetime, tzinfo

from decisions.imports.formats.dates import TwoReadings, read_date

MONTH_ONLY = re.compile(r"[0-9]{4}-[0-9]{2}")


def written_day_of(timestamp: str, zone: tzinfo) -> date | None:
    """Like `day_of`, but also reads "12 Jan 2026". An ambiguous 03/04/2026 gives None."""
    if day := day_of(timestamp, zone):
        return day
    found = read_date(timestamp)
    readings = {iso for iso in (found if isinstance(found, TwoReadings) else [found]) if iso}
    if len(readings) != 1 or MONTH_ONLY.fullmatch(iso := readings.pop()):
        return None
    return day_of(iso, zone)


def day_of(timestamp: str, zone: tzinfo) -> date | None:
    """The date in `zone` for a timestamp with an offset, or else the date as written."""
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
