import argparse
import os
import signal
import threading
import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from decisions.jobs.heartbeats import Presence
from decisions.jobs.registry import every
from decisions.jobs.running import stopping
from decisions.jobs.worker import Worker
from irp_site.integrations.slack import app as slack_app
from irp_site.server.migrate import migrate, migration_lock
from irp_site.server.processes import SECONDS_TO_STOP, SlackProcess

_POLL_SECONDS = 0.2
_SLACK_INTERVAL = timedelta(seconds=2)


class Command(BaseCommand):
    help = "Run jobs, such as imports and sweeps. `serve` starts one worker itself."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        # The process id of the `serve` that started this one, and has migrated already.
        parser.add_argument("--parent", type=int, help=argparse.SUPPRESS)

    def handle(self, *args: Any, parent: int | None, **options: Any) -> None:
        if settings.EMAIL_HOST and not settings.MAIL_BASE_URL:
            raise CommandError("Links in mail need the site's address: set IRP_BASE_URL.")
        if not parent:
            with migration_lock():
                migrate()
        signals: list[int] = []
        for each in (signal.SIGTERM, signal.SIGINT):
            signal.signal(each, lambda number, frame: signals.append(number))

        def should_run() -> bool:
            return not signals and parent in (None, os.getppid())

        slack = SlackProcess()
        if slack_app.is_installed():
            every(_SLACK_INTERVAL)(slack.keep_running)
        with Presence() as presence:
            # In a thread, so that a database that hangs cannot keep us from stopping.
            loop = threading.Thread(target=Worker(presence).run)
            loop.start()
            if not parent:
                print("The worker is waiting for jobs.", flush=True)
            while should_run() and loop.is_alive():
                time.sleep(_POLL_SECONDS)
            if should_run():
                os._exit(1)  # the loop has crashed, and has printed why
            stopping.set()
            slack.ask_to_stop()
            loop.join(SECONDS_TO_STOP)
            if loop.is_alive():
                # As a kill: the database undoes what is half-written, and the job runs again.
                os._exit(0)
