"""What each kind of job does, who may see it, and the lane that it runs in."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from decisions.access import Level

if TYPE_CHECKING:
    from decisions.jobs.running import RunningJob

Work = Callable[["RunningJob"], dict[str, Any]]


class Lane(NamedTuple):
    """A share of each worker's threads. A job never waits for the jobs of another lane."""

    suffix: str  # ends the names of its queues, which are stored with the queued tasks
    threads: int
    threads_per_project: int  # so that no project keeps the others waiting


GENERAL_LANE = Lane("", threads=4, threads_per_project=3)
MAIL_LANE = Lane("/mail", threads=1, threads_per_project=1)
# A webhook has one job at a time, so a silent receiver takes one of its project's threads.
WEBHOOK_LANE = Lane("/in-turn", threads=8, threads_per_project=4)
LANES = (MAIL_LANE, WEBHOOK_LANE, GENERAL_LANE)


class JobKind(NamedTuple):
    run: Work
    title: str
    level: Level
    private: bool = False  # seen only by the person who started it
    lane: Lane = GENERAL_LANE


KINDS: dict[str, JobKind] = {}


def job_kind(
    name: str, *, title: str, level: Level, private: bool = False, lane: Lane = GENERAL_LANE
) -> Callable[[Work], Work]:
    """The work may be killed and run again, so it must be safe to repeat."""

    def register(run: Work) -> Work:
        KINDS[name] = JobKind(run, title, level, private, lane)
        return run

    return register


def discover_kinds() -> None:
    for app in apps.get_app_configs():
        if app.module and module_has_submodule(app.module, "work"):
            for module in pkgutil.iter_modules(import_module(f"{app.name}.work").__path__):
                import_module(f"{app.name}.work.{module.name}")
