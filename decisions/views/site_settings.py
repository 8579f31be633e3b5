"""What a site admin sets for the whole site."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from decisions.installed import INSTALL_JOB, download_size, models_fault, models_installed
from decisions.jobs.queue import latest_job, start_job
from decisions.models import Project
from decisions.pretrained.catalogue import has_runtime
from decisions.pretrained.install import NO_RUNTIME
from decisions.views.guards import caller_from, signed_in


def installation() -> dict[str, Any]:
    """For `site/installation.html`."""
    fault = models_fault()
    usable = models_installed() and not fault
    return {
        "usable": usable,
        "fault": fault,
        "job": None if usable else latest_job(None, INSTALL_JOB, {}),
    }


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def site_settings(request: HttpRequest) -> HttpResponse:
    admin = caller_from(request).require_superuser()
    if request.method == "POST":
        start_job(None, INSTALL_JOB, {}, user=admin)
        return redirect("site_settings")
    context = installation() | {
        "size": download_size(),
        "obstacle": "" if has_runtime() else NO_RUNTIME,
        "by_wording": Project.objects.filter(check_method="ranked"),
    }
    return render(request, "site/settings.html", context)
