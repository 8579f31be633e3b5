"""The jobs that preview and run an import."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from django.contrib.auth.models import User
from django.db import OperationalError
from django.urls import reverse

from decisions.accounts.access import Level
from decisions.errors import BadInput, NotFound, Refusal, Stale, TooLarge
from decisions.imports.formats.archives import Files, unzip
from decisions.imports.formats.records import Ambiguous, Choices, Log
from decisions.imports.id_clashes import IdClash
from decisions.imports.plan import ImportPlan, fingerprint, plan_import
from decisions.imports.preview import (
    listings,
    preview_of,
    preview_of_refusal,
    reading_of,
)
from decisions.imports.review_preview import doubts_row, review_listings
from decisions.imports.run import PreparedImport, locked_import
from decisions.imports.source import Source, choices_from_json, choices_to_json
from decisions.jobs.progress import Progress
from decisions.jobs.queue import start_job
from decisions.jobs.registry import job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger.chain import head_of
from decisions.ledger.idempotency import once, stored_response
from decisions.ledger.lock import requires_lock
from decisions.models import Job, Upload
from decisions.models.imports import IMPORT_JOB
from decisions.search.vector_store import store_vectors_later

PREVIEW, IMPORT = "import_preview", IMPORT_JOB
UPLOAD_GONE = "This upload has been imported, or has expired. Upload it again if need be."
OUTDATED = "outdated_preview"  # a refusal's code


class TemporaryFileError(Refusal):
    status = 503


def start_preview(
    upload: Upload,
    choices: Choices,
    *,
    user: User | None,
    recalling: bool = True,
    view: dict[str, Any] | None = None,
) -> Job:
    """`view` has the offsets of the page's lists, and the reason for showing it again."""
    project = upload.project
    rests_on = [head_of(project).hash, project.revision]
    arguments = _arguments(upload, choices, recalling) | {"rests_on": rests_on, "view": view or {}}
    return start_job(project, PREVIEW, arguments, user=user, reuse=True)


def start_import(
    upload: Upload,
    choices: Choices,
    *,
    user: User | None,
    recalling: bool = True,
    displacing: str = "",
) -> Job:
    """Given a preview's `displacing`, the job fails if it would displace anything else."""
    arguments = _arguments(upload, choices, recalling) | {"displacing": displacing}
    return start_job(upload.project, IMPORT, arguments, user=user, reuse=True)


def _arguments(upload: Upload, choices: Choices, recalling: bool) -> dict[str, Any]:
    return {"upload": upload.pk, "name": upload.name, "recalling": recalling} | choices_to_json(
        choices
    )


def job_page_url(slug: str, job: Job | RunningJob) -> str:
    path = reverse("import_preview", args=[slug, job.arguments["upload"]])
    return f"{path}?job={job.id}"


@job_kind(PREVIEW, title="Preview of an import", level=Level.ADMIN)
def preview_upload(job: RunningJob) -> dict[str, Any]:
    source, log = _source(job, _stage(job, 0, 40, "Reading the files.")), None
    view = job.arguments.get("view", {})
    with _user_facing_errors():
        try:
            read = source.read(_files(job))
            log = read if isinstance(read, Log) else read.outline()
            comparing = _stage(job, 40, 95, "Comparing them with what is here.")
            plan = plan_import(job.project, read, source.choices, comparing)
            starts = view.get("records_from", 0), view.get("ended_from", 0)
            preview = preview_of(plan) | listings(job.project, plan, *starts)
        except (BadInput, IdClash) as refusal:
            preview = preview_of_refusal(refusal)
            has_remedy = isinstance(refusal, Ambiguous) or source.choices != Choices()
            if log is None and (isinstance(refusal, TooLarge) or not has_remedy):
                log = Log("")
        preview |= reading_of(log or source.outline(_files(job)), source.choices)
    if log and not source.review:
        preview["file"] = doubts_row(log.doubts)
    if source.review:
        preview |= review_listings(source.review, view, preview.get("records", {}).get("rows", []))
    preview |= {"choices": choices_to_json(source.choices), "is_recalled": source.is_recalled}
    return preview | {"url": job_page_url(job.project.slug, job)}


@job_kind(IMPORT, title="Import", level=Level.ADMIN)
def import_upload(job: RunningJob) -> dict[str, Any]:
    # The idempotency key commits with the entries, so a retried job does not import twice.
    project, key = job.project, f"import {job.id}"
    result = stored_response(project, user=None, key=key)
    if result is None:
        with _user_facing_errors():
            source = _source(job, _stage(job, 0, 10, "Reading the files."))
            read = source.read(_files(job))
            choices, preparing = source.choices, _stage(job, 10, 75, "Preparing.")
            with locked_import(project, read, choices, user=job.user, progress=preparing) as ready:
                _require_as_shown(job, ready.plan)
                source.remember()
                result = once(
                    project, user=None, key=key, request=key, write=lambda: _write(job, ready)
                )
    # The import is committed by now. If this fails, the next check queues the vectors again.
    with suppress(OperationalError):
        store_vectors_later(project)
    return result


def _write(job: RunningJob, prepared: PreparedImport) -> dict[str, Any]:
    if not job.project.uploads.filter(pk=job.arguments["upload"]).delete()[0]:
        raise NotFound(UPLOAD_GONE)
    total, writing = len(prepared.plan.new), _stage(job, 75, 100, "Recording the entries.")
    with closing(prepared.entries.write()) as steps:
        for done in steps:
            writing(done / total)
    last_seq = job.project.import_spans.latest("pk").last_seq if total else None
    return {"added": total, "last_seq": last_seq, "url": job_page_url(job.project.slug, job)}


@requires_lock
def _require_as_shown(job: RunningJob, plan: ImportPlan) -> None:
    """An entry may have arrived, or left force, since the plan was made."""
    shown = job.arguments.get("displacing")
    if shown and shown != fingerprint(plan.endings.displaced_in(job.project)):
        raise Stale(
            "The ledger has changed what this import would take out of force.", code=OUTDATED
        )


def _source(job: RunningJob, progress: Progress) -> Source:
    progress(0)
    choices, recalling = choices_from_json(job.arguments), job.arguments.get("recalling", True)
    return Source(job.project, choices, recalling=recalling, progress=progress, limit_memory=True)


def _files(job: RunningJob) -> Files:
    upload = job.project.uploads.filter(pk=job.arguments["upload"]).first()
    if upload is None:
        raise NotFound(UPLOAD_GONE)
    return unzip(bytes(upload.archive))


def _stage(job: RunningJob, start: int, end: int, detail: str) -> Progress:
    return lambda share: job.report(start + share * (end - start), detail)


@contextmanager
def _user_facing_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.args = (refusal.page_text(),)
        raise
    except MemoryError:
        raise TooLarge("The server has too little memory for this: import it in parts.") from None
    except OSError as error:
        raise TemporaryFileError(
            f"The server could not write a temporary file ({error.strerror})."
        ) from error
