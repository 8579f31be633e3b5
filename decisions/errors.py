"""Refusals: each is one sentence for the person who asked, and an HTTP status."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pydantic

_Model = TypeVar("_Model", bound=pydantic.BaseModel)


class Refusal(Exception):
    status = 400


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


class AppendOnlyError(Refusal):
    status = 403


def refusal_from(problems: Sequence[Mapping[str, Any]]) -> BadInput:
    """The first of pydantic's problems, as a sentence that names the field."""
    problem = problems[0]
    field = ".".join(str(part) for part in problem["loc"]) or "body"
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        return BadInput(f"'{field}' is required.")
    if problem["type"] == "extra_forbidden":
        return BadInput(f"'{field}' is not a field here: check its spelling, or leave it out.")
    refusal = TooLarge if problem["type"].endswith("too_long") else BadInput
    return refusal(f"'{field}': {cause[0].lower()}{cause[1:]}.")


def validated(model: type[_Model], values: Mapping[str, Any]) -> _Model:
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        raise refusal_from(error.errors()) from None
