from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.template.defaultfilters import pluralize

from decisions.imports.formats.archives import files_at
from decisions.imports.formats.records import SPLITS, Choices, LogStatus, Remark
from decisions.imports.formats.statuses import LABELS, parse_status
from decisions.imports.plan import ImportPlan
from decisions.imports.run import preview_import, run_import
from decisions.imports.similarity import ANSWERS
from decisions.ledger.lookup import each_at
from decisions.management.base import ProjectCommand
from decisions.models import Project, Status
from decisions.search.vector_store import store_vectors_later

_LONG = 2000
_TITLE_CHARS = 200
_LISTED_REMARKS = 1000


def _status_pair(pair: str) -> tuple[str, LogStatus]:
    word, _, meaning = pair.rpartition("=")
    if not word.strip() or not (standing := parse_status(meaning)):
        raise CommandError(
            '--status takes WORD=STATUS, such as --status "Parked=proposed". '
            f"STATUS is one of: {', '.join(LABELS)}."
        )
    return word, standing


class Command(ProjectCommand):
    help = "Import a ledger, a spreadsheet, or a folder or zip of ADRs: all of it or none."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", metavar="PATH", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")
        orders = parser.add_mutually_exclusive_group()
        for order in ("day-first", "month-first"):
            orders.add_argument(
                f"--{order}",
                dest="date_order",
                action="store_const",
                const=order,
                help="how to read a date such as 03/04/2027",
            )
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="HEADER=FIELD",
            help="what a spreadsheet's column holds; may be repeated",
        )
        parser.add_argument(
            "--split",
            choices=list(SPLITS),
            help="where each decision starts in a log that is one page",
        )
        parser.add_argument(
            "--encoding",
            default="",
            metavar="NAME",
            help="the file's text encoding, such as cp1251, if its letters come out wrong",
        )
        parser.add_argument(
            "--sheet", default="", metavar="NAME", help="the worksheet or Notion database to read"
        )
        parser.add_argument(
            "--status",
            action="append",
            default=[],
            metavar="WORD=STATUS",
            help=f"what a status word means: {', '.join(LABELS)}; may be repeated",
        )
        parser.add_argument(
            "--unclear",
            action="append",
            default=[],
            metavar="[WHERE=]edit|new",
            help='whether a record replaces the entry that it is like; "row 3=new" answers for one',
        )
        parser.add_argument(
            "--forget",
            action="store_true",
            help="do not use the choices that are remembered from an earlier import",
        )
        parser.add_argument(
            "--rename-clashes",
            action="store_true",
            help="give a fresh id to each entry whose id is taken",
        )

    def handle(self, *args: Any, slug: str, path: Path, dry_run: bool, **options: Any) -> None:
        if not all("=" in pair for pair in options["column"]):
            raise CommandError('--column takes HEADER=FIELD, such as --column "Title=what".')
        columns = dict(pair.rsplit("=", 1) for pair in options["column"])
        choices = Choices(options["date_order"] or "", columns, options["rename_clashes"])
        choices.split = options["split"] or ""
        choices.encoding, choices.sheet = options["encoding"], options["sheet"]
        choices.statuses = dict(map(_status_pair, options["status"]))
        choices.answers = dict(answer.rpartition("=")[::2] for answer in options["unclear"])
        if not ANSWERS.keys() >= set(choices.answers.values()):
            raise CommandError('--unclear takes edit or new, or for one record "row 3=edit".')
        project, files = self.project(slug), files_at(Path(path))
        recalling = not options["forget"]
        if dry_run:
            plan = preview_import(project, files, choices, recalling=recalling)
        else:
            for plan, done in run_import(project, files, choices, user=None, recalling=recalling):
                if len(plan.new) > _LONG:
                    self.stderr.write(f"Written {done:,} of {len(plan.new):,}", style_func=str)
        self._list_displaced(project, plan, options["verbosity"] > 1)
        self._report(plan, "Would add" if dry_run else "Added", options["verbosity"] > 1)
        if not dry_run:
            store_vectors_later(project)

    def _list(self, label: str, remarks: Sequence[Remark], in_full: bool) -> None:
        listed = remarks if in_full else remarks[:_LISTED_REMARKS]
        for remark in listed:
            self.stdout.write(f"{label} {remark}")
        if rest := len(remarks) - len(listed):
            self.stdout.write(f"And {rest:,} more: --verbosity 2 lists them all.")

    def _list_displaced(self, project: Project, plan: ImportPlan, in_full: bool) -> None:
        listed = plan.displaced if in_full else plan.displaced[:_LISTED_REMARKS]
        records = each_at(project, [displaced.seq for displaced in listed])
        for record, (_, ending) in zip(records, listed, strict=True):
            title = " ".join(record.title[:_TITLE_CHARS].split())
            self.stdout.write(f"Ends {record.id} ({Status(ending.status).label.lower()}): {title}")
        if rest := len(plan.displaced) - len(listed):
            self.stdout.write(f"And {rest:,} more: --verbosity 2 lists them all.")

    def _report(self, plan: ImportPlan, verb: str, in_full: bool) -> None:
        if plan.is_recalled:
            self.stdout.write("Read by the choices of an earlier import; --forget ignores them.")
        for column in plan.columns:
            self.stdout.write(f"Column {column.header!r}: {column.field or 'kept as it is'}")
        if plan.lacks_status and plan.new:
            self.stdout.write(
                "No column is read as the status, so every row will be in force unless it is "
                'replaced or crossed out. Name one with --column "HEADER=status".'
            )
        self._list("Skipped", plan.skipped, in_full)
        self._list("Note on", plan.warnings, in_full)
        for doubt in plan.doubts:
            self.stdout.write(f"Unsure of {' '.join(str(doubt).split())}")
        if plan.doubts:
            self.stdout.write("To settle these doubts, upload the same files on the Import page.")
        if plan.new:
            counts = ", ".join(f"{type} {n}" for type, n in plan.counts_by_type().items())
            self.stdout.write(f"By type: {counts}")
        self.stdout.write(
            f"{verb} {len(plan.new)} entr{pluralize(len(plan.new), 'y,ies')}; "
            f"{plan.repeats} already there; {len(plan.skipped)} skipped."
        )
