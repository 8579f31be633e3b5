"""Installs the models in a subprocess, which frees its memory on exit and can be killed."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.urls import reverse

from decisions.accounts.access import Level
from decisions.errors import ModelsUnavailable, Refusal
from decisions.jobs.registry import job_kind
from decisions.jobs.running import RunningJob
from decisions.ml.status import INSTALL_JOB, site_models
from decisions.models import Project
from decisions.models.projects import METHODS_WITH_MEANING
from decisions.search.vector_store import store_vectors_later

_POLL_SECONDS = 0.5
_STEP = re.compile(r"^ *(\d+)% (.+)\n", re.MULTILINE)


@job_kind(INSTALL_JOB, title="Installing the check by meaning", level=Level.ADMIN)
def install_models(job: RunningJob) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile() as file:
        log = Path(file.name)
        command = subprocess.Popen(
            [sys.executable, "-m", "irp_site", "install_models"],
            env=os.environ | {"IRP_MODELS_DIR": str(settings.MODELS_DIR)},
            stdout=file,
            stderr=file,
        )
        try:
            _report_progress(command, log, job)
        finally:
            command.kill()
            command.wait()
        if command.returncode < 0:
            raise Refusal("The server stopped the installation. It may have run out of memory.")
        if command.returncode:
            raise Refusal(log.read_text("utf-8", "replace").splitlines()[-1])
    if site_models().failed_to_open:
        _reload_models()
    for project in Project.objects.filter(check_method__in=METHODS_WITH_MEANING):
        store_vectors_later(project)
    return {"url": reverse("site_settings")}


def _reload_models() -> None:
    try:
        site_models().run("vector", [""])
        site_models().run("states", ["", ""])
    except ModelsUnavailable as error:
        raise Refusal(
            f"The files are sound, but {error} The server may be short of memory, or its ONNX "
            "Runtime broken. The file model-server/log in the data folder has the cause."
        ) from error


def _report_progress(command: subprocess.Popen[bytes], log: Path, job: RunningJob) -> None:
    while command.poll() is None:
        steps = _STEP.findall(log.read_text("utf-8", "replace"))
        percent, step = steps[-1] if steps else (0, "Starting")
        job.report(int(percent), f"{step}.")
        with suppress(subprocess.TimeoutExpired):
            command.wait(_POLL_SECONDS)
