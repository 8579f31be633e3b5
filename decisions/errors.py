"""Refusals, which are shown to whoever made the request, and the error of the local models."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import pydantic

_Model = TypeVar("_Model", bound=pydantic.BaseModel)
# How a page words pydantic's errors, by the prefix of the error's type.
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
    """`str()` gives the text for the API and commands, and `page_text` the text for pages.

    To tell refusals apart, use the class, `code` or `field`, and never the text.

    `field` is the JSON key at fault, such as `tags.0`. The message then continues a sentence that
    starts with the field's name. `hint` is advice for the command line, which pages leave out.
    """

    status = 400

    def __init__(
        self, message: str = "", *, field: str = "", code: str = "", hint: str = ""
    ) -> None:
        text = _with_subject(field and f"'{field}'", message)
        super().__init__(f"{text} {hint}" if hint else text)
        self.field, self.code = field, code
        self._page_message = message

    def on_pages(self, message: str, *, field: str = "") -> Self:
        """Gives pages their own message and field, where the usual text is for programmers."""
        self._page_message, self.field = message, field
        return self

    def page_text(self, label: str = "") -> str:
        """`label` is the field's name on screen."""
        subject = f"“{label}”" if label else f"'{self.field}'"
        return _with_subject(self.field and subject, self._page_message)


def _with_subject(subject: str, message: str) -> str:
    space = " " if subject and not message.startswith(":") else ""
    return f"{subject}{space}{message}"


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
    """The request is based on data that has since changed."""

    status = 409


class Unavailable(Refusal):
    """Something that the request needs is temporarily unavailable."""

    status = 503


class AppendOnlyError(Refusal):
    status = 403


def refusal_from(problems: Sequence[Mapping[str, Any]]) -> BadInput:
    """The first of pydantic's problems, as a sentence that names the field."""
    problem = problems[0]
    field = ".".join(str(part) for part in problem["loc"]) or "body"
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        refusal = BadInput("is required.", field=field)
    elif problem["type"] == "extra_forbidden":
        refusal = BadInput("is not a field here: check its spelling, or leave it out.", field=field)
    else:
        kind = TooLarge if problem["type"].endswith("too_long") else BadInput
        refusal = kind(f": {cause[0].lower()}{cause[1:]}.", field=field)
    each = " in each item" if field.rpartition(".")[2].isdecimal() else ""
    for prefix, wording in _PLAIN_CAUSES.items():
        if problem["type"].startswith(prefix):
            message = f"{wording.format_map(problem.get('ctx', {}))}{each}."
            return refusal.on_pages(message, field=field)
    return refusal


def validated(model: type[_Model], values: Mapping[str, Any]) -> _Model:
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        raise refusal_from(error.errors()) from None


class ModelsUnavailable(Exception):
    """The models gave no answer. The text is a clause for users, such as "the models are busy."."""
