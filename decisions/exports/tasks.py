"""Large exports: a job writes the file into the database, and any web worker serves it."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.urls import reverse

from decisions.accounts.access import Access, Level
from decisions.errors import NotFound, Refusal
from decisions.exports.files import FORMATS, PASSES, write_records
from decisions.exports.selection import ExportFilters, Selection, entries_found
from decisions.jobs.queue import latest_job, start_job
from decisions.jobs.registry import job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger.chain import head_of
from decisions.ledger.lookup import fit_one_batch
from decisions.ledger.payloads import digest
from decisions.models import ExportPiece, Job, JobStatus, Project
from decisions.models.jobs import UNFINISHED
from decisions.search.filters import Filters

EXPORT_JOB = "export"
# A request writes an export of this many entries itself, in well under a second.
MOST_IN_A_REQUEST = 500
# These limits apply per project, and separately to members and visitors.
MOST_UNDER_WAY = 5
MOST_KEPT = 8
_GONE = "This export is no longer kept. Export it again."


class TooManyExports(Refusal):
    status = 503


def needs_job(project: Project, format: str, filters: Filters) -> bool:
    """The other formats are streamed as they are stored, which takes little work."""
    if format not in PASSES:
        return False
    seqs = entries_found(project, filters).seqs
    return len(seqs) > MOST_IN_A_REQUEST or not fit_one_batch(project, seqs.tolist())


def start_export(access: Access, format: str, filters: Filters) -> Job:
    """The same export of an unchanged project is the same job, even once it is done."""
    project = access.project
    arguments = {
        "format": format,
        "filters": filters.model_dump(mode="json", exclude_defaults=True),
        "state": [head_of(project).hash, project.revision, project.epoch],
        # The same filters find other entries on another day, or once the models are ready.
        "found": digest(sorted(entries_found(project, filters).seqs.tolist())),
        # Separate, so that a visitor cannot cancel, block or evict a member's export.
        "for_members": access.is_member,
    }
    if (job := latest_job(project, EXPORT_JOB, arguments)) and job.status != JobStatus.FAILED:
        return job
    others = project.jobs.filter(kind=EXPORT_JOB, arguments__for_members=access.is_member)
    if others.filter(status__in=UNFINISHED).count() >= MOST_UNDER_WAY:
        raise TooManyExports("Other exports of this project are under way. Try again in a moment.")
    finished = others.exclude(status__in=UNFINISHED).order_by("-finished_at")
    if oldest := list(finished.values_list("pk", flat=True)[MOST_KEPT:]):
        Job.objects.filter(pk__in=oldest).delete()
    return start_job(project, EXPORT_JOB, arguments, user=access.user, reuse=True)


def finished_export(project: Project, id: UUID) -> Job:
    if job := project.jobs.filter(pk=id, kind=EXPORT_JOB, status=JobStatus.DONE).first():
        return job
    raise NotFound(_GONE)


def _store_file(job_id: UUID, chunks: Iterable[bytes]) -> int:
    """Stores each chunk in its own short write, and none if it fails. Returns the size."""
    stored, size = ExportPiece.objects.filter(job_id=job_id), 0
    stored.delete()  # left by an attempt that was killed
    try:
        for number, chunk in enumerate(chunks):
            ExportPiece.objects.create(job_id=job_id, number=number, content=chunk)
            size += len(chunk)
    except Exception:
        stored.delete()
        raise
    return size


def stored_file(job: Job) -> Iterator[bytes]:
    """Raises if the job is deleted mid-download, so a truncated file never looks complete."""
    for number in list(job.export_pieces.order_by("number").values_list("number", flat=True)):
        if (chunk := job.export_pieces.filter(number=number).first()) is None:
            raise NotFound(_GONE)
        yield bytes(chunk.content)


@job_kind(EXPORT_JOB, title="Exporting decisions", level=Level.PUBLIC)
def write_export(job: RunningJob) -> dict[str, Any]:
    project, format = job.project, job.arguments["format"]
    percent, detail = 0.0, f"Writing {FORMATS[format].file_name}."

    def progress(read: int, total: int) -> None:
        nonlocal percent
        percent = 100 * read / (total * PASSES[format])
        job.report(percent, detail)

    records = Selection(project, ExportFilters(**job.arguments["filters"]), progress, format)

    def chunks() -> Iterator[bytes]:
        for chunk in write_records(project, format, records):
            job.report(percent, detail)  # a zip's chunks all come after its last record
            yield chunk

    size = _store_file(job.id, chunks())
    url = reverse("export_ready", args=[project.slug, job.id])
    return {"url": url, "bytes": size, "left_out": records.left_out, "notice": records.notice}
