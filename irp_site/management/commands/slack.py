import os
import signal
import threading
from argparse import SUPPRESS
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from irp_site.integrations.slack.app import is_installed
from irp_site.integrations.slack.socket_mode import Listener
from irp_site.server.processes import SECONDS_TO_STOP

_POLL_SECONDS = 0.2


class Command(BaseCommand):
    help = "Listen to Slack. Each worker starts this itself, once Slack is set up."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--parent", type=int, help=SUPPRESS)

    def handle(self, *args: Any, parent: int | None, **options: Any) -> None:
        if not is_installed():
            raise CommandError("Slack needs its extra: run `pip install '.[slack]'` in the clone.")
        signals: list[int] = []
        for each in (signal.SIGTERM, signal.SIGINT):
            signal.signal(each, lambda number, frame: signals.append(number))
        listener = Listener()
        # In a thread, so that a Slack or a database that hangs cannot keep us from stopping.
        loop = threading.Thread(target=listener.run)
        loop.start()
        while loop.is_alive() and not signals and parent in (None, os.getppid()):
            loop.join(_POLL_SECONDS)
        listener.stopping.set()
        loop.join(SECONDS_TO_STOP)
        if loop.is_alive():
            os._exit(0)
