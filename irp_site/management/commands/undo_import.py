import sys
from typing import Any

from django.core.management import CommandError, CommandParser

from decisions.management.base import ProjectCommand
from decisions.search.vector_store import store_vectors_later
from irp_site.dashboard.undo_import import MOST_NAMED, UndoReview, review_undo, undo_import


class Command(ProjectCommand):
    help = "Take back the last import, and restore what it displaced."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")
        parser.add_argument(
            "--yes", action="store_true", help="undo it even if people have built on it"
        )

    def handle(self, *args: Any, slug: str, dry_run: bool, yes: bool, **options: Any) -> None:
        project = self.project(slug)
        review = review_undo(project)
        self._report(review)
        if dry_run:
            return
        if review.built and not yes and not _is_confirmed():
            raise CommandError("Nothing was undone. Add --yes to undo it all the same.")
        self.stdout.write(undo_import(project, review.seen, user=None, source="cli"))
        store_vectors_later(project)

    def _report(self, review: UndoReview) -> None:
        entry, span = review.last_entry, review.span
        when = entry.recorded_at.astimezone(span.project.zone)
        self.stdout.write(
            f"The last import is entries {span.first_seq} to {span.last_seq}, "
            f"recorded on {when:%Y-%m-%d at %H:%M} by {entry.recorded_by}."
        )
        for record in review.named_displaced():
            self.stdout.write(f"To restore: {record.id} {record.title[:120]}")
        if len(review.displaced) > MOST_NAMED:
            self.stdout.write(f"And {len(review.displaced) - MOST_NAMED:,} more.")
        if review.built:
            self.stdout.write("People have built on it since. Their work stays as it is:")
        for built in review.built:
            self.stdout.write(f"  {built.text}")
        if review.more_built:
            self.stdout.write(f"  And {review.more_built:,} more.")


def _is_confirmed() -> bool:
    try:
        return sys.stdin.isatty() and input("Undo it? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
