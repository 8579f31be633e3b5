"""Addresses, days, shortened text and lists of names. Cheap, since a page needs dozens."""

from collections.abc import Sequence
from datetime import date, datetime, tzinfo
from functools import lru_cache
from typing import Any

from django.contrib.staticfiles.storage import StaticFilesStorage
from django.urls import get_script_prefix, reverse
from django.utils.text import Truncator, get_text_list

_ANY_NUMBER = "9081726354"


def url_for(route: str, *args: object) -> str:
    """`reverse(route, args=args)`. Addresses that differ only in a last number share the work."""
    prefix, texts = get_script_prefix(), [str(arg) for arg in args]
    if not args or type(args[-1]) is not int or args[-1] < 0:
        return _reverse(prefix, route, *texts)
    before, _, after = _reverse(prefix, route, *texts[:-1], _ANY_NUMBER).rpartition(_ANY_NUMBER)
    return f"{before}{texts[-1]}{after}"


@lru_cache(maxsize=2048)
def _reverse(prefix: str, route: str, *args: str) -> str:
    """`prefix` is only part of the cache's key: Django reads it for itself."""
    return reverse(route, args=args)


class StaticFiles(StaticFilesStorage):
    """Works out each file's address once."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.url = lru_cache(maxsize=256)(super().url)  # type: ignore[method-assign]


def shortened(text: str, chars: int) -> str:
    """At most `chars` characters, the last of them an ellipsis if the text was cut."""
    if chars < 1 or not text.isascii():  # accents may be separate characters, which do not count
        return Truncator(text).chars(chars)
    return f"{text}" if len(text) <= chars else f"{text[: chars - 1]}…"


def format_day(day: date) -> str:
    """Such as "5 Jan 2026"."""
    return f"{day.day} {day:%b %Y}"


def moment(when: datetime, zone: tzinfo) -> str:
    """Such as "5 Jan 2026, 14:30"."""
    local = when.astimezone(zone)
    return f"{format_day(local)}, {local:%H:%M}"


def listed(names: Sequence[str], last_word: str = "and") -> str:
    return str(get_text_list(list(names), last_word))
