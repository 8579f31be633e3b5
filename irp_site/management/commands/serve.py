import gc
import logging
import os
import socket
from ipaddress import ip_address
from typing import Any

import ifaddr
from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection, connections
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter

from conflicts.engine.lexicon import lexicon_for
from conflicts.engine_inputs import warm_caches
from decisions.accounts.links import first_admin_link
from decisions.jobs.registry import job_kinds
from irp_site.server.logs import use_redacting_formatter
from irp_site.server.migrate import migrate, migration_lock
from irp_site.server.processes import ChildProcess, ModelServerProcess
from irp_site.server.write_queue import THREADS

logger = logging.getLogger(__name__)


def own_addresses(*, ipv6: bool) -> list[str]:
    """This machine's addresses that others can reach, in URL form, IPv4 first."""
    found = {
        ip_address(each.ip if isinstance(each.ip, str) else each.ip[0])
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
    }
    reachable = [each for each in found if not (each.is_loopback or each.is_link_local)]
    return [
        str(each) if each.version == 4 else f"[{each}]"
        for each in sorted(reachable, key=lambda each: (each.version, each))
        if ipv6 or each.version == 4
    ]


def own_names() -> list[str]:
    name = socket.gethostname().lower()
    short = name.partition(".")[0]
    return [name, short, f"{short}.local"]


class _Arbiter(Arbiter):  # type: ignore[misc]
    """Gunicorn's main process, which looks after the model server as well as its own workers."""

    def __init__(self, app: BaseApplication, models: ModelServerProcess) -> None:
        super().__init__(app)
        self._models = models

    def start(self) -> None:
        self._models.wait_until_ready()
        super().start()

    def manage_workers(self) -> None:
        super().manage_workers()
        self._models.keep_running()


class _ArbiterWithWorker(_Arbiter):
    """Also looks after the job worker."""

    def __init__(self, app: BaseApplication, models: ModelServerProcess) -> None:
        super().__init__(app, models)
        self._job_worker = ChildProcess("worker", "The job worker")

    def manage_workers(self) -> None:
        super().manage_workers()
        self._job_worker.keep_running()

    def stop(self, graceful: bool = True) -> None:
        self._job_worker.ask_to_stop()
        super().stop(graceful)
        self._job_worker.wait()


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from irp_site.wsgi import application

        # Loaded once before the fork, and then left out of every garbage collection: a full
        # collection over these would stall one check in twenty.
        get_resolver().reverse_dict  # noqa: B018
        job_kinds()
        lexicon_for("en", (), (), ())
        gc.freeze()
        return application


class Command(BaseCommand):
    help = "Prepare the data folder, migrate the database and serve the site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", help="HOST:PORT to listen on")
        parser.add_argument("--workers", type=int, default=2, help="number of web processes")
        parser.add_argument(
            "--no-worker", action="store_true", help="leave jobs to `irp-web worker`"
        )

    def handle(self, *args: Any, bind: str, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be 1 or more.")
        host = _free_host(bind)
        if host in {"0.0.0.0", "[::]"}:
            address, shared = bind.replace(host, "localhost"), own_addresses(ipv6=host == "[::]")
            settings.ALLOWED_HOSTS += [host, *shared, *own_names()]
        else:
            address, shared = bind, []
            settings.ALLOWED_HOSTS.append(host)
        models = ModelServerProcess()
        models.keep_running()  # they open while the site starts
        with migration_lock():
            migrate()
        str(settings.SECRET_KEY)  # made now, so that a folder that refuses it fails the start
        base = settings.BASE_URL or f"http://{address}{settings.FORCE_SCRIPT_NAME or ''}"
        home = settings.DATA_DIR if connection.vendor == "sqlite" else "PostgreSQL"
        greeting = f"irp-web is at {base}/ and keeps its data in {home}"
        if shared and not settings.BASE_URL:
            others = (base.replace("localhost", each, 1) for each in shared)
            greeting += f"\nColleagues on your network can open {'/ or '.join(others)}/"
        # For links in mail, which are opened on other machines.
        os.environ["IRP_SERVED_AT"] = base.replace("localhost", shared[0], 1) if shared else base
        if link := first_admin_link():
            link = link.removeprefix(settings.FORCE_SCRIPT_NAME or "")
            greeting += f"\n\nOpen this one-time link to create the first admin:\n  {base}{link}\n"
        try:
            warm_caches()  # before the fork, so that every worker has them
        except Exception:  # a damaged project must not keep the others from being served
            logger.exception("The check's caches could not be filled.")
        connections.close_all()  # a connection must not be shared across the fork
        server = _Server(
            {
                "bind": bind,
                "workers": workers,
                # Threads keep connections open, and a long request cannot time its worker out.
                "worker_class": "irp_site.server.web_worker.WebWorker",
                "threads": THREADS,
                "preload_app": True,
                "control_socket_disable": True,
                "graceful_timeout": 10,
                "loglevel": "warning",
                "on_starting": lambda server: use_redacting_formatter(server.log.error_log),
                "forwarded_allow_ips": "",  # IRP_PROXIES alone says whose headers count
                "when_ready": lambda server: print(greeting, flush=True),
            }
        )
        (_Arbiter if options.get("no_worker") else _ArbiterWithWorker)(server, models).run()


def _free_host(bind: str) -> str:
    """The host part of `bind`, once it is known that we can listen there."""
    host, _, port = bind.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise CommandError("--bind must be HOST:PORT, such as 127.0.0.1:8000.")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), int(port)), family=family).close()
    except OSError as error:
        raise CommandError(
            f"Cannot listen on {bind} ({error.strerror}): choose another address with --bind."
        ) from None
    return host
