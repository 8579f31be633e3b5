"""The settings that a check runs under."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setup:
    check_method: str
    check_scope: str
    language: str
    window_size: int
    stopwords: frozenset[str]
