"""Chooses the method that a check runs with, and falls back to rules when the models fail."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from django.db import OperationalError

from conflicts.engine.meaning.score import score_version
from conflicts.engine.types import Readers
from decisions.errors import ModelsUnavailable
from decisions.jobs.queue import retry_job
from decisions.ml import language_model
from decisions.ml.catalogue import EMBEDDER_VERSION, INFERENCE_VERSION
from decisions.ml.status import how_to_install, models_installed, site_models
from decisions.models import Project
from decisions.search.index import LedgerView, Mask
from decisions.search.tokens import models_read
from decisions.search.vector_store import VECTORS_JOB, vectors_of
from decisions.text.languages import language_code

LANGUAGE_MODEL = language_model.METHOD
ONLY_WORDING = "Only the wording was compared:"
_Result = TypeVar("_Result")
# Why the models failed, while `with_fallback` runs its work for the second time.
_failure: ContextVar[str] = ContextVar("failure", default="")


class Method(NamedTuple):
    name: str
    notice: str = ""
    lacks_models: bool = False  # it would be `meaning` if the models answered


def method_for(project: Project, wanted: str | None = None, text: str = "") -> Method:
    """The local method. For `language_model`, that is the one which answers first, and in its
    place when it fails.
    """
    name = wanted or project.check_method
    if name not in ("meaning", LANGUAGE_MODEL):
        return Method(name)
    is_english = models_read(language_code(project.language), text)
    if name == LANGUAGE_MODEL and not (is_english and models_installed()):
        return Method("ranked")
    if not models_installed():
        absent = "the models for the check by meaning are not installed."
        return Method("ranked", f"{ONLY_WORDING} {absent} {how_to_install()}", is_english)
    if not is_english:
        return Method("ranked", f"{ONLY_WORDING} the check by meaning reads only English.")
    if notice := fallback_notice():
        return Method("ranked", notice, lacks_models=True)
    return Method("meaning")


def wants_language_model(project: Project, wanted: str | None = None) -> bool:
    return (wanted or project.check_method) == LANGUAGE_MODEL


def fallback_notice() -> str:
    """Empty, except while `with_fallback` is retrying without the models."""
    return f"{ONLY_WORDING} {failure}" if (failure := _failure.get()) else ""


def with_fallback(work: Callable[[], _Result]) -> _Result:
    """Runs `work`. If the models fail, runs it again with `method_for` answering `ranked`.

    Starting again means that no result mixes the two methods. `work` must be safe to repeat.
    """
    try:
        return work()
    except ModelsUnavailable as error:
        before = _failure.set(str(error) or "the models did not answer.")
    try:
        return work()
    finally:
        _failure.reset(before)


def readers_for(
    project: Project, view: LedgerView, scope: Mask, wanted: Callable[[], bool] | None = None
) -> tuple[Readers, str]:
    """The models and vectors for a check, and a notice if entries in `scope` have no vector yet."""
    vectors, lacking = vectors_of(project, view, scope)
    readers = Readers(site_models(), vectors, wanted or (lambda: True))
    if not lacking:
        return readers, ""
    with suppress(OperationalError):  # SQLite is busy: the next check asks again
        retry_job(project, VECTORS_JOB)
    return readers, (
        f"{lacking:,} entries are still being read for their meaning. "
        "Until that is done, they are found by their wording alone."
    )


def model_version() -> str:
    return f"{EMBEDDER_VERSION}+{INFERENCE_VERSION}+{score_version()}"
