"""Refusals: each is one sentence for the person who asked, and an HTTP status."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import pydantic

_Model = TypeVar("_Model", bound=pydantic.BaseModel)
# Pydantic's problems in a person's words, by how their type starts.
_PLAIN_CAUSES = {
    "missing": "cannot be empty",
    "string_too_short": "cannot be empty",
    "string_too_long": "takes at most {max_length:,} characters",
    "too_long": "takes at most {max_length:,} items",
    "too_short": "needs at least {min_length:,}",
    "date_": "is not a date: write it as YYYY-MM-DD",
    "int_": "must be a whole number",
    "float_": "must be a number",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than_equal": "must be at most {le:,}",
    "literal_error": "must be one of the choices offered",
}


class Refusal(Exception):
    status = 400
    plain = ""  # what a page says instead, where the sentence speaks to programmers

    def on_pages(self, plain: str) -> Self:
        self.plain = plain
        return self


class BadInput(Refusal):
    pass


class TooLarge(BadInput):
    status = 413


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Stale(Refusal):
    """The request rests on a state that has since changed."""

    status = 409


class Unavailable(Refusal):
    """Something that the work needs is away for now."""

    status = 503


class AppendOnlyError(Refusal):
    status = 403


def refusal_from(problems: Sequence[Mapping[str, Any]]) -> BadInput:
    """The first of pydantic's problems, as a sentence that names the field."""
    problem = problems[0]
    field = ".".join(str(part) for part in problem["loc"]) or "body"
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    plain = _plainly(field, problem)
    if problem["type"] == "missing":
        return BadInput(f"'{field}' is required.").on_pages(plain)
    if problem["type"] == "extra_forbidden":
        return BadInput(f"'{field}' is not a field here: check its spelling, or leave it out.")
    refusal = TooLarge if problem["type"].endswith("too_long") else BadInput
    return refusal(f"'{field}': {cause[0].lower()}{cause[1:]}.").on_pages(plain)


def _plainly(field: str, problem: Mapping[str, Any]) -> str:
    each = " in each item" if field.rpartition(".")[2].isdecimal() else ""
    for start, cause in _PLAIN_CAUSES.items():
        if problem["type"].startswith(start):
            return f"'{field}' {cause.format_map(problem.get('ctx', {}))}{each}."
    return ""


def validated(model: type[_Model], values: Mapping[str, Any]) -> _Model:
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        raise refusal_from(error.errors()) from None
