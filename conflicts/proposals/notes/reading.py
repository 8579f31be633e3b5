"""Reads notes for a project: their drafts, with the models if it can, and the meeting's date."""

import re
import time
from contextlib import suppress
from datetime import date, timedelta

from django.contrib.auth.models import User

from conflicts.proposals.notes.finder import LABELS_ONLY, Findings, find_drafts
from conflicts.proposals.notes.language_model import ask_for_drafts
from conflicts.proposals.notes.parser import lines_of
from decisions.errors import BadInput
from decisions.imports.formats.dates import TwoReadings, read_date
from decisions.limits import NAME_CHARS, NOTES_CHARS, NOTES_LINES, WHY_CHARS
from decisions.ml.client import person_waiting
from decisions.ml.language_model import LanguageModelFailed, is_chosen
from decisions.ml.status import how_to_install, models_installed, site_models
from decisions.models import Project
from decisions.search.tokens import models_read
from decisions.text.languages import language_code

SIZE_LIMIT = f"{NOTES_CHARS:,} characters and {NOTES_LINES:,} lines"
_SECONDS_PER_CALL = 20  # in place of a check's deadline, which is meant for someone typing

_HEADER_LINES, _MAX_HEADER_WORDS = 5, 16
_MAX_YEARLESS_AGE = timedelta(days=300)  # any older, and it more likely means a day to come
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]{{0,6}}\.?,? )?"
    rf"(?:(?P<named>{_DAY} {_MONTH}|{_MONTH} {_DAY})(?:,? (?P<year>\d{{4}}))?"
    r"|(?P<numeric>\d{4}-\d\d-\d\d|\d{1,2}[./]\d{1,2}[./]\d{2,4}))(?!\d)",
    re.IGNORECASE,
)
_OTHER_DAY = re.compile(r"\b(?:next|last|previous)\b|\b(?:due|by|until):? $", re.IGNORECASE)


def require_within_limit(text: str) -> None:
    if len(text) > NOTES_CHARS or len(lines_of(text.rstrip())) > NOTES_LINES:
        raise BadInput(f"The most is {SIZE_LIMIT}. Paste one part at a time.")


def read_notes(project: Project, text: str, user: User | None) -> tuple[Findings, date | None]:
    """The drafts in the notes, and the day of the meeting."""
    if is_chosen(project):
        found, day = _read_with_language_model(project, text, user)
    else:
        found, day = _read_locally(project, text)
    for draft in found.drafts:
        draft.why, draft.owner = draft.why[:WHY_CHARS], draft.owner[:NAME_CHARS]
    return found, day


def _read_with_language_model(
    project: Project, text: str, user: User | None
) -> tuple[Findings, date | None]:
    started = time.monotonic()
    try:
        found, written_date = ask_for_drafts(project, text, user)
    except LanguageModelFailed as error:
        found, day = _read_locally(project, text, waited=time.monotonic() - started)
        found.notice = f"The site read these notes itself: {error} {found.notice}".strip()
        return found, day
    return found, meeting_date([written_date], project.today())


def _read_locally(project: Project, text: str, waited: float = 0) -> tuple[Findings, date | None]:
    cause = _why_no_models(project, text)
    with person_waiting(_SECONDS_PER_CALL):
        found = find_drafts(text, None if cause else site_models(), waited)
    if cause:
        found.notice = f"Only {LABELS_ONLY}: {cause}"
    # The deciding line only: a draft may also quote the title above it, which has the date.
    first_decision = min((draft.lines[0] for draft in found.drafts), default=None)
    above = lines_of(text)[: first_decision and first_decision - 1]
    return found, meeting_date(above, project.today())


def _why_no_models(project: Project, text: str) -> str:
    if not models_installed():
        return f"the models are not installed. {how_to_install()}"
    if not models_read(language_code(project.language), text):
        return "the models read only English."
    return ""


def meeting_date(lines: list[str], today: date) -> date | None:
    """The first date near the top, unless it is ambiguous or in the future."""
    for line in [" ".join(each.split()) for each in lines if each.strip()][:_HEADER_LINES]:
        found = _DATE.search(line) if len(line.split()) <= _MAX_HEADER_WORDS else None
        if found and not _OTHER_DAY.search(line[: found.start()]):
            day = _date_of(found, today)
            return day if day and day <= today else None
    return None


def _date_of(found: re.Match[str], today: date) -> date | None:
    if found["numeric"] or found["year"]:
        return _parsed(found["numeric"] or f"{found['named']} {found['year']}")
    for year in (today.year, today.year - 1):
        day = _parsed(f"{found['named']} {year}")
        if day and timedelta() <= today - day <= _MAX_YEARLESS_AGE:
            weekday = (found["weekday"] or "").lower()
            return day if weekday in ("", _WEEKDAYS[day.weekday()]) else None
    return None


def _parsed(text: str) -> date | None:
    day = read_date(text)
    if isinstance(day, TwoReadings):
        possible = {day.day_first, day.month_first} - {None, ""}
        day = possible.pop() if len(possible) == 1 else None
    with suppress(ValueError):
        return date.fromisoformat(day) if isinstance(day, str) else None
    return None
