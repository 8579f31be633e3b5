"""What a webhook can be told of."""

from collections.abc import Sequence
from typing import Any, NamedTuple

# The names of the events, by topic. A webhook may ask for either.
TOPICS: dict[str, tuple[str, ...]] = {}


class Event(NamedTuple):
    name: str
    text: str  # one line, for people
    path: str  # its page on this site
    data: dict[str, Any]
    summarises: str = ""  # the name of the events that it replaces in a chat


def add_topic(topic: str, *events: str) -> None:
    TOPICS[topic] = events


def is_known(name: str) -> bool:
    return name in TOPICS or any(name in events for events in TOPICS.values())


def is_wanted(event: str, wanted: Sequence[str]) -> bool:
    return not wanted or any(event in TOPICS.get(name, (name,)) for name in wanted)
