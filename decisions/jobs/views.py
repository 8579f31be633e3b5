"""A job's page, the progress that other pages show, and Cancel."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from decisions.accounts.access import Access, Level
from decisions.errors import Forbidden, NotFound
from decisions.jobs.queue import NO_SUCH_JOB, cancel_job, job_in, may_cancel, visible_jobs
from decisions.jobs.registry import job_kinds
from decisions.models import Job, JobStatus
from decisions.web.guards import caller_from, is_fragment, project_page, signed_in

_LISTED = 50


@project_page(Level.VIEW)
def job_list(request: HttpRequest, access: Access) -> HttpResponse:
    transient = [name for name, kind in job_kinds().items() if kind.transient]
    jobs = visible_jobs(access).exclude(kind__in=transient, status=JobStatus.DONE)
    jobs = jobs.select_related("user").defer("arguments", "result")
    return render(request, "jobs/list.html", {"jobs": jobs[:_LISTED]})


@project_page(Level.PUBLIC, ["GET", "POST"])
def job_page(request: HttpRequest, access: Access, id: UUID) -> HttpResponse:
    job = job_in(access, id)
    if request.method == "POST" and not may_cancel(access, job):
        raise Forbidden("Only the person who started this, or an admin, can cancel it.")
    return _job_response(request, job)


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def site_job_page(request: HttpRequest, id: UUID) -> HttpResponse:
    caller_from(request).require_superuser()
    job = Job.objects.filter(project=None, pk=id).first()
    if job is None:
        raise NotFound(NO_SUCH_JOB)
    return _job_response(request, job)


def _came_from(request: HttpRequest, job: Job) -> str:
    """The page of this site that showed the job, if it was not the job's own."""
    path = request.POST.get("from") or request.GET.get("from", "")
    is_ours = path.startswith("/") and url_has_allowed_host_and_scheme(path, allowed_hosts=None)
    return path if is_ours and not path.startswith(job.get_absolute_url()) else ""


def _job_response(request: HttpRequest, job: Job) -> HttpResponse:
    came_from = _came_from(request, job)
    if request.method == "POST":
        cancel_job(job)
        if came_from and "stay" in request.POST:
            return redirect(came_from)
        # Some pages start their job on being opened, so going straight back would undo this.
        return redirect(f"{job.get_absolute_url()}?{urlencode({'from': came_from})}")
    if is_fragment(request):
        if job.is_finished and "in_place" in request.GET:  # the page fetches its own result
            return trigger_client_event(HttpResponse(status=204), "job-ended")
        if job.is_finished:
            return HttpResponseClientRefresh()
        return render(request, "jobs/progress.html#state", {"job": job})
    if job.result and (url := job.result.get("url")):
        return redirect(url)
    return render(request, "jobs/job.html", {"job": job, "came_from": came_from})
