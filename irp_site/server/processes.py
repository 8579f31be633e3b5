"""The processes beside the web workers: the job worker, the model server and Slack's listener."""

import logging
import os
import subprocess
import sys
import time
from contextlib import suppress

from django.utils.autoreload import get_child_arguments

from decisions.errors import ModelsUnavailable
from decisions.ml.client import person_waiting
from decisions.ml.status import model_server, models_installed
from irp_site.models import SlackConnection

SECONDS_TO_STOP = 5
_SECONDS_BETWEEN_STARTS = 3
_SECONDS_FOR_MODELS = 30
_log = logging.getLogger(__name__)


class ChildProcess:
    """One of our commands. It is given our process id, and exits if we are killed."""

    def __init__(self, command: str, title: str) -> None:
        self._title = title
        ours = get_child_arguments()
        program = ours[: len(ours) - len(sys.argv[1:])]
        self._command = [*program, command, "--parent", str(os.getpid())]
        self._process: subprocess.Popen[bytes] | None = None
        self._next_start = 0.0

    def keep_running(self) -> None:
        if (self._process and self._process.poll() is None) or time.monotonic() < self._next_start:
            return
        if self._process:
            _log.warning("%s has ended, and is being started again.", self._title)
        self._next_start = time.monotonic() + _SECONDS_BETWEEN_STARTS
        try:
            self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL)
        except OSError as cause:  # short of memory, say: no reason to stop serving pages
            _log.error("%s could not start: %s", self._title, cause)

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def wait(self) -> None:
        if self._process:
            try:
                self._process.wait(SECONDS_TO_STOP + 1)
            except subprocess.TimeoutExpired:
                self._process.kill()


class SlackProcess(ChildProcess):
    """Slack's listener, which stops by itself when the tokens are removed.

    The job worker looks after it, since gunicorn's main process must not use the database.
    """

    def __init__(self) -> None:
        super().__init__("slack", "Slack's listener")

    def keep_running(self) -> None:
        if SlackConnection.objects.exists():
            super().keep_running()
        elif self._process and self._process.poll() is not None:
            self._process = None


class ModelServerProcess:
    """Starts the model server early, so that no request waits for the models to open.

    It stops by itself, once no process of the site is left.
    """

    def __init__(self) -> None:
        self._next_start = 0.0

    def keep_running(self) -> None:
        if time.monotonic() < self._next_start or not models_installed():
            return
        self._next_start = time.monotonic() + _SECONDS_BETWEEN_STARTS
        is_restart = model_server().process is not None
        try:
            if model_server().start() and is_restart:
                _log.warning("The model server has ended, and is being started again.")
        except OSError as cause:
            _log.error("The model server could not start: %s", cause)

    def wait_until_ready(self) -> None:
        """So that the first checks after a start are not answered by rules alone."""
        if models_installed():
            with suppress(ModelsUnavailable), person_waiting(_SECONDS_FOR_MODELS):
                model_server().run("vector", [""])
