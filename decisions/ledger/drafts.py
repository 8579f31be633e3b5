"""Draft: the validated input for a new entry, from a form or the API."""

import json
from collections.abc import Iterable
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PrivateAttr,
    StringConstraints,
    model_validator,
)

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.ledger.payloads import WORDING, wording_of


def _as_list(value: Any) -> Any:
    items = [value] if isinstance(value, str) else value
    return [item for item in items if item != ""] if isinstance(items, list) else items


def _unwrap_single(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _lowercase(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _priority(value: Any) -> Any:
    return _lowercase(value).replace("'", "").replace("’", "") if isinstance(value, str) else value


def _int_if_whole(days: float | None) -> float | int | None:
    return int(days) if days is not None and days == int(days) else days


def _iso_day(value: Any) -> Any:
    if isinstance(value, date | str | None):
        return value or None
    raise ValueError("write the date as YYYY-MM-DD")


Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.NAME_CHARS)]
What = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.WHAT_CHARS)
]
Why = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.WHY_CHARS)]
Names = Annotated[list[Name], Field(max_length=limits.LIST_ITEMS), BeforeValidator(_as_list)]
Phrases = Annotated[list[What], Field(max_length=limits.LIST_ITEMS), BeforeValidator(_as_list)]
Body = Annotated[str, StringConstraints(max_length=limits.BODY_CHARS)]
OneId = Annotated[Name, BeforeValidator(_unwrap_single)]
Day = Annotated[date | None, BeforeValidator(_iso_day)]

Days = Annotated[float | None, Field(ge=0, le=100_000), PlainSerializer(_int_if_whole)]
Confidence = Annotated[Literal["", "low", "medium", "high"], BeforeValidator(_lowercase)]
Priority = Literal["", "must", "should", "could", "wont"]

_SERVER_ONLY = ("bootstrapped", "conflict", "outcome", "successor")
_EMPTY: tuple[Any, ...] = ("", [], None, {})
_ALWAYS_WRITTEN = {"type", "what", "why", "confidence", "timestamp", "source", "tags"}


def _require_within_limits(unknown: dict[str, Any], context: Any) -> None:
    if len(unknown) > limits.UNKNOWN_FIELDS:
        raise TooLarge(f"Send at most {limits.UNKNOWN_FIELDS} fields of your own.")
    for name, value in (unknown | {"context": context}).items():
        if len(name) > limits.NAME_CHARS:
            raise TooLarge(f"A field's name takes at most {limits.NAME_CHARS} characters.")
        if len(json.dumps(value, ensure_ascii=False, default=str)) > limits.OPEN_FIELD_CHARS:
            raise TooLarge(f"takes at most {limits.OPEN_FIELD_CHARS:,} characters.", field=name)


class Draft(BaseModel):
    """An entry's fields. Unknown fields are stored unchanged."""

    model_config = ConfigDict(extra="allow")

    type: Literal["decision", "proposal", "note", "milestone", "requirement", "task"] = "decision"
    what: What = Field(validation_alias=AliasChoices("what", "decision"))
    why: Why = Field(default="", validation_alias=AliasChoices("why", "reasoning"))
    confidence: Confidence = ""
    timestamp: Name = Field(default="", description="The day it was decided; today by default.")
    source: Name = "api"
    tags: Names = []
    domain: Name = ""
    owner: Name = ""
    confirmed_by: Name = ""
    alternatives: Phrases = []
    limits: Phrases = []
    review_on: Day = None
    context: Any = None
    body: Body = ""
    supersedes: Names = []
    would_supersede: Names = []
    amends: Names = []
    rests_on: Names = []
    about: Names = []
    accepts: OneId = ""
    rejects: OneId = ""
    reinstates: OneId = ""
    due: Day = None
    capacity_days: Days = None
    priority: Annotated[Priority, BeforeValidator(_priority)] = ""
    category: Name = ""
    effort_days: Days = None
    milestone: OneId = ""
    serves: Names = []
    depends_on: Names = []
    files: Names = []
    completes: OneId = ""
    _inherited: dict[str, Any] = PrivateAttr(default_factory=dict)
    _dropped: frozenset[str] = PrivateAttr(default=frozenset())

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for name in _SERVER_ONLY:
            if name in values:
                raise BadInput("is set by the server alone: leave it out.", field=name)
        return {name: value for name, value in values.items() if value is not None and name != "id"}

    @model_validator(mode="after")
    def _check_custom_fields(self) -> Self:
        if self.model_extra or self.context is not None:
            _require_within_limits(self.model_extra or {}, self.context)
        return self

    def inheriting(self, stored: dict[str, Any]) -> Self:
        """A copy that takes an earlier entry's value for each field that this draft leaves unset.

        Those values are already in the ledger, so they are not validated.
        """
        draft = self.model_copy()
        draft._inherited = stored | self._inherited
        return draft

    def without(self, names: Iterable[str]) -> Self:
        """These fields are never taken from an earlier entry."""
        draft = self.model_copy()
        draft._dropped = self._dropped.union(names)
        return draft

    def inherited(self) -> dict[str, Any]:
        """The earlier entry's values for the fields that this draft neither sets nor drops."""
        given = self.model_fields_set | self._dropped
        if "confirmed_by" in self._inherited:
            own = {name: getattr(self, name) for name in WORDING if name in given}
            if wording_of(self._inherited | own) != wording_of(self._inherited):
                given |= {"confirmed_by"}  # they confirmed other words
        return {name: value for name, value in self._inherited.items() if name not in given}

    def written(self) -> dict[str, Any]:
        """The fields to store. Empty optional fields are left out."""
        extra = self.model_extra or {}
        return {
            name: value
            for name, value in self.model_dump(mode="json").items()
            if name in _ALWAYS_WRITTEN or name in extra or value not in _EMPTY
        } | self.inherited()
