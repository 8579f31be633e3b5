"""Undoing the last import: its review, its job and its page.

The review lists verdicts as well as ledger entries, so it needs both apps.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from conflicts.models import Evidence, Judgment
from decisions.accounts.access import Access, Level
from decisions.errors import NotFound, Refusal, Stale
from decisions.imports.undo import append_undo, displaced_by, is_undone, last_import
from decisions.jobs.progress import Progress, unwatched
from decisions.jobs.queue import latest_job, start_job
from decisions.jobs.registry import job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger import payloads
from decisions.ledger.idempotency import once
from decisions.ledger.lock import locked
from decisions.ledger.lookup import (
    briefs_at,
    each_at,
    find_briefs,
)
from decisions.ledger.payloads import text
from decisions.ledger.protection import protection_notice
from decisions.models import Entry, ImportSpan, Job, JobStatus, Project, Record, Status
from decisions.models.imports import IMPORT_JOB
from decisions.search.vector_store import store_vectors_later
from decisions.web.forms import on_screen
from decisions.web.guards import project_page

UNDO = "undo_import"
MOST_NAMED = 100
CHANGED = "The project has changed since you were asked, so nothing was undone. Look again."
_ACTS = {
    "correction": "corrected",
    "review": "reviewed",
    "retirement": "retired",
    "approvers": "named the approvers of",
    "approval": "answered as an approver of",
}
_LINK_VERBS = {
    "supersedes": "replaces",
    "would_supersede": "would replace",
    "rests_on": "rests on",
    "about": "is a note on",
    "successor": "takes a decision out of force in favour of",
    "depends_on": "depends on",
    "milestone": "is planned for",
}


class DependentWork(NamedTuple):
    """Something that a person did with an imported entry."""

    text: str
    url: str


@dataclass
class UndoReview:
    span: ImportSpan
    last_entry: Entry
    displaced: list[int]
    built: list[DependentWork]
    more_built: int
    # A digest of the review. It changes after another import, or new work on this one.
    seen: str

    def named_displaced(self) -> list[Record]:
        return briefs_at(self.span.project, self.displaced[:MOST_NAMED])


def review_undo(project: Project) -> UndoReview:
    span = last_import(project)
    if span is None:
        raise NotFound("This project has no import to undo.")
    if is_undone(span):
        raise Stale("The last import has already been undone.")
    if displaced_by(span).filter(status=Status.UNDONE).exists():
        raise Stale("The last import itself undid earlier entries, so it cannot be undone.")
    displaced = sorted(displaced_by(span).values_list("seq", flat=True))
    _require_unprotected(span, displaced)
    links = _later_links(span)
    others = _verdicts_on(span)
    built = _describe_links(project, links[:MOST_NAMED]) + others[:MOST_NAMED]
    return UndoReview(
        span,
        project.entries.defer("payload").get(seq=span.last_seq),
        displaced,
        built,
        more_built=len(links) + len(others) - len(built),
        seen=payloads.digest([span.last_hash, displaced, links, others]),
    )


def _require_unprotected(span: ImportSpan, displaced: list[int]) -> None:
    """Says beforehand what the guard on the write would refuse."""
    project = span.project
    if not project.domain_approvers:
        return
    imported = project.records.filter(seq__range=span.seqs).in_force().values_list("seq", flat=True)
    for record in each_at(project, [*displaced, *imported]):
        if record.type == "decision" and (domain := project.protected_domain(record.fields)):
            cause = protection_notice(project, [domain], f"a change to {_named(record)}")
            raise Stale(f"{cause} Ask on its page, or lift the protection before you undo this.")


def _later_links(span: ImportSpan) -> list[tuple[int, str, str]]:
    project = span.project
    imported = project.records.filter(seq__range=span.seqs).holders().not_undone().values("key")
    links = project.links.filter(seq__gt=span.last_seq, target__in=imported)
    return sorted(links.values_list("seq", "kind", "target"))


def _describe_links(project: Project, links: list[tuple[int, str, str]]) -> list[DependentWork]:
    makers = {record.seq: record for record in briefs_at(project, [seq for seq, *_ in links])}
    targets = find_briefs(project, [target for *_, target in links])
    built = []
    for seq, kind, target in links:
        maker = makers[seq]
        named = _named(targets[target]) if target in targets else f"“{target}”"
        built.append(DependentWork(f"{_act(maker, kind)} {named}.", maker.get_absolute_url()))
    return built


def _named(record: Record) -> str:
    number = f"#{record.number} " if record.number else ""
    return f"{number}“{record.title[:120]}”"


def _act(maker: Record, link: str) -> str:
    """An entry with no statement of its own is told as what its author did."""
    author = maker.entry.recorded_by
    if maker.is_edit or maker.is_sign_off or maker.type == "retirement":
        act = "retired a decision in favour of" if link == "successor" else _ACTS[maker.type]
        return f"{author} {act}"
    return f"{_named(maker)}, by {author}, {_LINK_VERBS.get(link, link)}"


def _verdicts_on(span: ImportSpan) -> list[DependentWork]:
    project = span.project
    quoting = Evidence.objects.filter(seq__range=span.seqs).values("conflict")
    sides = Q(earlier_seq__range=span.seqs) | Q(newer_seq__range=span.seqs)
    conflicts = project.conflicts.filter(sides | Q(pk__in=quoting))
    judgments = Judgment.objects.filter(conflict__in=conflicts).select_related("conflict__project")
    return [
        DependentWork(
            f"{each.judged_by} gave a verdict on {each.conflict.name}: "
            f"{each.conflict.question[:200]}",
            each.conflict.get_absolute_url(),
        )
        for each in judgments.defer("conflict__checked")
    ]


def undo_import(
    project: Project, seen: str, *, user: User | None, source: str, progress: Progress = unwatched
) -> str:
    """Undoes it atomically, if `seen` still matches the review. Returns a summary."""
    with locked(project):
        review = review_undo(project)
        if review.seen != seen:
            raise Stale(CHANGED)
        return append_undo(
            review.span, review.displaced, user=user, source=source, progress=progress
        )


@job_kind(UNDO, title="Undoing an import", level=Level.ADMIN)
def undo_last_import(job: RunningJob) -> dict[str, Any]:
    project, key = job.project, f"undo {job.id}"

    def report(share: float) -> None:
        job.report(100 * share, "Taking the entries back.")

    def write() -> dict[str, Any]:
        seen = job.arguments["seen"]
        summary = undo_import(project, seen, user=job.user, source="web", progress=report)
        return {"summary": summary, "url": _job_url(project.slug, job.id)}

    report(0)
    # The receipt commits with the entries, so a job that is killed just after knows it is done.
    result = once(project, user=None, key=key, request=key, write=write)
    store_vectors_later(project)
    return result


def _job_url(slug: str, job_id: object) -> str:
    return f"{reverse('undo_import', args=[slug])}?job={job_id}"


@never_cache  # Back must not offer an undo that has been done
@project_page(Level.ADMIN, methods=("GET", "POST"))
def undo_page(request: HttpRequest, access: Access) -> HttpResponse:
    project, is_confirmed = access.project, request.method == "POST"
    arguments = {"seen": text(request.POST.get("seen"))}
    if is_confirmed:
        job = latest_job(project, UNDO, arguments)
        if job and job.status != JobStatus.FAILED:  # a second click
            return redirect(_job_url(project.slug, job.id))
    elif job := _requested_job(project, request.GET.get("job", "")):
        return render(request, "imports/undo.html", {"job": job})
    context: dict[str, Any]
    try:
        review = review_undo(project)
    except Refusal as refusal:
        context = {"problem": on_screen(refusal)}
    else:
        if is_confirmed and review.seen == arguments["seen"]:
            job = start_job(project, UNDO, arguments, user=access.user, reuse=True)
            return redirect(_job_url(project.slug, job.id))
        context = {"review": review, "problem": CHANGED if is_confirmed else ""}
        context["file_name"] = _file_name(review.span)
    status = Stale.status if is_confirmed else 200
    return render(request, "imports/undo.html", context, status=status)


def _file_name(span: ImportSpan) -> str:
    """Known for an upload, for as long as its job is kept."""
    job = span.project.jobs.filter(kind=IMPORT_JOB, result__last_seq=span.last_seq).first()
    return text(job.arguments.get("name")) if job else ""


def _requested_job(project: Project, id: str) -> Job | None:
    try:
        return project.jobs.filter(pk=UUID(id), kind=UNDO).first()
    except ValueError:
        return None
