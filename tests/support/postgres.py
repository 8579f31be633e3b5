"""A throw-away PostgreSQL cluster on loopback.

`python -m tests.support.postgres COMMAND...` runs a command with DATABASE_URL naming one.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg


def _binaries():
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    found = newest or shutil.which("initdb")
    return Path(found).resolve().parent if found else None


def available():
    return _binaries() is not None


def new_database(url):
    """An empty database on the server that `url` names."""
    name = f"irp_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return urlsplit(url)._replace(path=f"/{name}").geturl()


def copy_database(source_url, url, server_url):
    """Replaces the database at `url` with a copy of another, which nobody may have open."""
    source, name = (urlsplit(each).path[1:] for each in (source_url, url))
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {source}")


def drop_database(url, server_url):
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {urlsplit(url).path[1:]} WITH (FORCE)")


class Postgres:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgres://irp@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self._owner = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="irp-postgres-"))
        try:
            if self._owner:
                shutil.chown(self.folder, **self._owner)
            self._run("initdb", "-U", "irp", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    @property
    def running(self):
        return (self.folder / "data" / "postmaster.pid").exists()

    def start(self):
        if not self.running:
            options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=off"
            self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self, mode="fast"):
        """`fast` is an orderly stop; `immediate` is as a crash."""
        if self.running:
            self._run("pg_ctl", "stop", "-w", "-m", mode)

    def new_database(self):
        return new_database(self.url)

    def _run(self, program, *args):
        done = subprocess.run(
            [_binaries() / program, "-D", self.folder / "data", *args],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            **self._owner,
        )
        log = self.folder / "log"
        assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")


if __name__ == "__main__":
    with Postgres() as cluster:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"DATABASE_URL": cluster.url}))
