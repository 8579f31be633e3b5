"""The `irp-web` command, with jobs that a test can hold up, and a shorter wait for the dead.

`job_site.py drive` calls the function that each line of its input names, so that a test can start
and read jobs without starting Python each time.
"""

import json
import os
import signal
import sys
import time
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import django

DEAD_AFTER_SECONDS = 4


def held(job):
    """Notes each start, and runs until its gate file exists."""
    from decisions.ledger.lock import locked

    gate, how = Path(job.arguments["gate"]), job.arguments["how"]
    with locked(job.project) if how == "locking" else nullcontext():
        with gate.with_suffix(".starts").open("a") as starts:
            print(os.getpid(), file=starts)
        if how == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        while not gate.exists():
            if how != "silent":
                job.report(50, "Half way.")
            time.sleep(0.02)
    return {"pid": os.getpid()}


def start(gate, how, slug):
    from decisions.jobs.queue import start_job
    from decisions.models import Project

    project = Project.objects.filter(slug=slug).first() or Project.objects.create(slug=slug)
    return str(start_job(project, "held", {"gate": gate, "how": how}, user=None).id)


def read(id):
    from decisions.models import Job

    return Job.objects.values("status", "detail", "result").get(pk=id)


def drive():
    from django.db import connection

    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps({"start": start, "read": read}[name](*arguments)), flush=True)
        connection.close()


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "irp_site.settings")
    django.setup()
    from decisions.accounts.access import Level
    from decisions.jobs import heartbeats as presence
    from decisions.jobs.registry import job_kind
    from irp_site.console import main

    job_kind("held", title="Held up", level=Level.VIEW)(held)
    presence.DEAD_AFTER = timedelta(seconds=DEAD_AFTER_SECONDS)
    presence._SECONDS_BETWEEN_BEATS, presence._LONGEST_STEADY_GAP = 0.4, 2
    drive() if sys.argv[1:] == ["drive"] else main()
