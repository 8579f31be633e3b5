"""Importing in the browser: upload, preview and confirm.

Our forms send `background`, and get a page that shows the job's progress. Without it, as when a
script posts, the response waits until the preview or the import is done.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast
from uuid import UUID

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from decisions.accounts.access import Access, Level
from decisions.errors import NotFound
from decisions.imports import tasks
from decisions.imports.formats.archives import Files, zipped
from decisions.imports.formats.records import Choices
from decisions.imports.forms import Menus
from decisions.imports.undo import is_undone, last_import
from decisions.jobs.queue import JobFailed, wait_for
from decisions.ledger import payloads
from decisions.models import ImportSpan, Job, JobStatus, Project, Upload
from decisions.web.forms import uploaded_files
from decisions.web.guards import project_page

_BULLET = re.compile(r"^([ \t]*)[•●○■◦▪·]\s+", re.M)

_PAGED_BY = ("records_from", "ended_from", "doubtful_from", "corrected_from")
_MAX_DIGITS = 9


def with_markdown_bullets(text: str) -> str:
    return _BULLET.sub(r"\1- ", text)


def _pasted_file(pasted: str) -> Files:
    """Pasted text as a file with no suffix, so that its content decides the format."""
    if not pasted.strip():
        return {}
    text = with_markdown_bullets(payloads.text(pasted).replace("\r\n", "\n"))
    return {"Pasted log": f"{text}\n".encode()}


@project_page(Level.ADMIN, methods=("GET", "POST"))
def import_page(request: HttpRequest, access: Access) -> HttpResponse:
    project, problem, pasted = access.project, "", request.POST.get("text", "")
    if request.method == "POST":
        files = uploaded_files(request)
        if files and pasted.strip():
            problem = "Choose files or paste a log, but not both."
        elif files := files or _pasted_file(pasted):
            name = next(iter(files)) if len(files) == 1 else f"{len(files)} files"
            upload = project.uploads.create(name=name, archive=zipped(files))
            if "background" not in request.POST:
                return redirect("import_preview", project.slug, upload.pk)
            job = tasks.start_preview(upload, Choices(), user=access.user)
            return redirect(tasks.job_page_url(project.slug, job))
        else:
            problem = "Choose a file or a folder first, or paste a log."
    jobs = project.jobs.filter(kind__in=(tasks.PREVIEW, tasks.IMPORT)).defer("result")
    waiting = jobs.filter(arguments__upload__in=list(project.uploads.values_list("pk", flat=True)))
    latest = {job.arguments["upload"]: job for job in waiting.reverse()}
    under_way = [(job, tasks.job_page_url(project.slug, job)) for job in latest.values()]
    context = {"problem": problem, "under_way": under_way, "pasted": pasted}
    return render(request, "imports/import.html", context | {"span": _import_to_undo(project)})


@never_cache  # Back must not show a preview that has since been imported
@project_page(Level.ADMIN, methods=("GET", "POST"))
def import_preview(request: HttpRequest, access: Access, key: int) -> HttpResponse:
    """The URL holds the choices, or their job, so that confirming imports what was shown."""
    job = _job_named(request.GET, access, key)
    imports = access.project.jobs.filter(kind=tasks.IMPORT, status="done", arguments__upload=key)
    if job and job.kind == tasks.PREVIEW and (imported := imports.first()):
        return redirect(tasks.job_page_url(access.project.slug, imported))
    if job is None or request.method == "POST" or "again" in request.GET:
        upload = access.project.uploads.defer("archive").filter(pk=key).first()
        in_background = "background" in request.GET or "background" in request.POST
        if upload is not None:
            job = _start(request, access, upload, job)
        elif in_background:  # a second click, after the first has finished
            job = imports.first()
        else:
            job = None
        if job is None:
            raise NotFound(tasks.UPLOAD_GONE)
        if in_background:
            return redirect(tasks.job_page_url(access.project.slug, job))
        with suppress(JobFailed):  # the page says why
            wait_for(job)
    if job.status == "failed" and job.failure_code == tasks.OUTDATED:
        again = f"{tasks.job_page_url(access.project.slug, job)}&again&background"
        return redirect(f"{again}&outdated")
    return _page(request, job)


def _start(request: HttpRequest, access: Access, upload: Upload, shown: Job | None) -> Job:
    user, is_post = access.user, request.method == "POST"
    if shown is None:
        start = tasks.start_import if is_post else tasks.start_preview
        return start(upload, _choices(request.GET), user=user)
    preview = shown.result or {}
    menus = Menus(preview, shown.arguments)
    recalling = "choices" not in preview and shown.arguments.get("recalling", True)
    if not is_post:
        view = {name: _position(request.GET.get(name, "")) for name in _PAGED_BY}
        view["outdated"] = "outdated" in request.GET
        return tasks.start_preview(upload, menus.choices, user=user, recalling=recalling, view=view)
    if "forget" in request.POST:
        return tasks.start_preview(upload, Choices(), user=user, recalling=False)
    changed = menus.changed_by(request.POST) if "menus" in request.POST else None
    if changed or "update" in request.POST:
        view = {"unseen": "update" not in request.POST}
        choices = changed or menus.choices
        if replace(choices, corrections=menus.choices.corrections) == menus.choices:
            view |= {name: shown.arguments.get("view", {}).get(name, 0) for name in _PAGED_BY}
        return tasks.start_preview(upload, choices, user=user, recalling=False, view=view)
    displacing = preview.get("displacing", shown.arguments.get("displacing", ""))
    return tasks.start_import(
        upload, menus.choices, user=user, recalling=recalling, displacing=displacing
    )


def _position(written: str) -> int:
    return int(written) if written.isdecimal() and len(written) <= _MAX_DIGITS else 0


def _job_named(query: QueryDict, access: Access, key: int) -> Job | None:
    try:
        id = UUID(query.get("job", ""))
    except ValueError:
        return None
    job = access.project.jobs.filter(pk=id, kind__in=(tasks.PREVIEW, tasks.IMPORT)).first()
    if job is None or job.arguments["upload"] != key:
        raise NotFound(tasks.UPLOAD_GONE)
    return job


def _choices(query: QueryDict) -> Choices:
    order = query.get("date_order", "")
    return Choices(
        cast(Any, order if order in ("day-first", "month-first") else ""),
        dict(zip(query.getlist("header"), query.getlist("field"), strict=False)),
        "rename_clashes" in query,
        encoding=query.get("encoding", ""),
        sheet=query.get("sheet", ""),
        split=query.get("split", ""),
    )


def _page(request: HttpRequest, job: Job) -> HttpResponse:
    if job.kind == tasks.IMPORT:
        return render(request, "imports/progress.html", {"job": job} | _undo_link(job))
    preview = job.result or {}
    context = {"job": job, "menus": Menus(preview, job.arguments)}
    return render(request, "imports/preview.html", preview | context)


def _import_to_undo(project: Project) -> ImportSpan | None:
    span = last_import(project)
    return None if span is None or is_undone(span) else span


def _undo_link(job: Job) -> dict[str, Any]:
    """For `imports/undo_link.html`, once the import is done."""
    if job.status != JobStatus.DONE or job.project is None:
        return {}
    last_seq = (job.result or {}).get("last_seq") or 0  # 0 if it added nothing
    undone = bool(last_seq) and not job.project.records.filter(seq=last_seq).not_undone().exists()
    return {"span": _import_to_undo(job.project), "undone": undone}
