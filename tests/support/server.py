"""The real command and the real server, on loopback, in processes of their own."""

import atexit
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import closing
from functools import cache
from pathlib import Path

import psycopg

from tests.support.postgres import copy_database, drop_database, new_database

MANAGE = Path(__file__).resolve().parents[2] / "manage.py"
PASSWORD = "a long enough phrase"
# One process for the four commands, since starting one takes longer than most of them.
_PREPARE = """
from django.core.management import call_command
call_command("migrate")
call_command("createsuperuser", "--noinput", "--username=admin", "--email=admin@example.org")
call_command("create_project", "acme")
call_command("create_token", "admin")
"""
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, interval=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(interval)
    return result


class Server:
    greeting = "irp-web is at"

    def __init__(self, site, workers, port=None, host="127.0.0.1", flags=(), **env):
        port = port or free_port()
        self.site, self.url = site, f"http://127.0.0.1:{port}"
        self.log = site.folder.parent / f"server-{port}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*site.command, "serve", f"--bind={host}:{port}", f"--workers={workers}", *flags],
                env=site.env | env,
                cwd=site.folder.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait(self):
        wait_until(lambda: self.greeting in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        return self

    @property
    def output(self):
        return self.log.read_text()

    def call(self, method, path, body=None, **headers):
        """Returns the status, and the body: parsed where it is JSON."""
        headers = {"Authorization": f"Bearer {self.site.token}"} | headers
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            reply = _direct.open(request, timeout=300)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            self.last_headers, content = reply.headers, reply.read()
        is_json = reply.headers.get_content_type() == "application/json"
        return reply.status, json.loads(content) if is_json else content

    def api(self, method, path, body=None, project="acme", **headers):
        return self.call(method, f"/api/v1/projects/{project}{path}", body, **headers)

    def renew_project(self):
        """Sets acme aside and makes an empty one, so that tests can share this server."""
        url, file = self.site.database_url, self.site.folder / "irp.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file, timeout=60)) as db:
            db.execute("UPDATE decisions_project SET slug = 'used-' || id WHERE slug = 'acme'")
            db.commit()
        status, answer = self.call("POST", "/api/v1/projects", {"slug": "acme", "name": "Acme"})
        assert status == 201, answer
        return self

    def kill(self):
        if self.process.returncode is None:  # once reaped, its id may be another process's
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Worker(Server):
    """`irp-web worker`, by itself."""

    greeting = "waiting for jobs"

    def __init__(self, site, **env):
        self.log = site.folder.parent / f"worker-{len(site.servers)}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*site.command, "worker"],
                env=site.env | env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )


class Site:
    """On SQLite, or in a fresh database on the server that `database_url` or DATABASE_URL names.

    A `database_url` of "" means SQLite whatever the environment says.
    """

    def __init__(self, folder, command=(sys.executable, MANAGE), database_url=None):
        self.folder, self.command, self.servers, self.token = folder, list(command), [], ""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("IRP_", "DJANGO_"))}
        # On a slow machine, a check by meaning must still be read by the models.
        self.env = inherited | {"IRP_DATA_DIR": str(folder), "IRP_MODELS_TIMEOUT": "120"}
        # Tests start hundreds of processes, and each would compile the product again.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        # Under pytest these are the tests' settings, which an installed copy does not have.
        self._is_this_checkout = any(
            Path(part).is_relative_to(MANAGE.parent / "tests") or Path(part) == MANAGE
            for part in command
        )
        if self._is_this_checkout and "DJANGO_SETTINGS_MODULE" in os.environ:
            self.env["DJANGO_SETTINGS_MODULE"] = os.environ["DJANGO_SETTINGS_MODULE"]
        ambient = self.env.pop("DATABASE_URL", "")
        self._server_url = ambient if database_url is None else database_url
        self.database_url = self._server_url and new_database(self._server_url)
        if self.database_url:
            self.env["DATABASE_URL"] = self.database_url
        # A throw-away cluster takes its databases with it, and may be stopped by then.
        self._drop_from = ambient if database_url is None else ""

    def node(self, folder):
        """Another node of this site: the same database, and a data folder of its own."""
        other = Site(folder, self.command, database_url="")
        other.env, other.token = self.env | {"IRP_DATA_DIR": str(folder)}, self.token
        other.database_url, other.servers = self.database_url, self.servers
        return other

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for server in self.servers:
            server.kill()
        if self._drop_from:
            drop_database(self.database_url, self._drop_from)

    def run(self, *args, expect=0, **env):
        done = subprocess.run(
            [*self.command, *map(str, args)],
            env=self.env | env,
            cwd=self.folder.parent,
            capture_output=True,
            text=True,
            timeout=1800,
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout if expect != 1 else done.stderr

    def prepare(self):
        """A site admin called admin, their token, and an empty project called acme.

        The database is a copy of one that was migrated once, where that gives the same result.
        """
        if (
            not self._is_this_checkout
            or self.env.get("DATABASE_URL", "") != self.database_url
            or "IRP_MODELS_DIR" in self.env  # a project's first method depends on the models
        ):
            return self.prepare_from_scratch()
        template = _template(self._server_url)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.database_url:
            copy_database(template.database_url, self.database_url, self._server_url)
        else:
            shutil.copytree(template.folder, self.folder, dirs_exist_ok=True)
        self.token = template.token
        return self

    def prepare_from_scratch(self):
        printed = self.run("shell", "-v0", "-c", _PREPARE, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
        self.token = printed.split()[-1]
        return self

    def start(self, workers=2, **env):
        self.servers.append(Server(self, workers, **env))
        return self.servers[-1]

    def serve(self, workers=2, **env):
        return self.start(workers, **env).wait()

    def start_worker(self, **env):
        self.servers.append(Worker(self, **env))
        return self.servers[-1]


@cache
def _template(server_url):
    """The prepared site that others copy: one for SQLite, and one on each PostgreSQL server."""
    folder = Path(tempfile.mkdtemp(prefix="irp-template-"))
    atexit.register(shutil.rmtree, folder)
    is_ambient = server_url == os.environ.get("DATABASE_URL", "")
    template = Site(folder / "data", database_url=None if is_ambient else server_url)
    atexit.register(template.__exit__)
    return template.prepare_from_scratch()
