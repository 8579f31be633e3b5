from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.template.defaultfilters import pluralize

from decisions.importing.run import import_file
from decisions.management.base import ProjectCommand


class Command(ProjectCommand):
    help = "Import a ledger.jsonl, all of it or none."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", metavar="PATH", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")
        parser.add_argument(
            "--rename-clashes",
            action="store_true",
            help="give a fresh id to each entry whose id is taken",
        )

    def handle(self, *args: Any, slug: str, path: Path, dry_run: bool, **options: Any) -> None:
        plan = import_file(
            self.project(slug),
            Path(path).read_bytes(),
            user=None,
            rename_clashes=options["rename_clashes"],
            dry_run=dry_run,
        )
        for remark in plan.skipped:
            self.stdout.write(f"Skipped {remark}")
        for remark in plan.warnings:
            self.stdout.write(f"Note on {remark}")
        self.stdout.write(
            f"{'Would add' if dry_run else 'Added'} {len(plan.new)} "
            f"entr{pluralize(len(plan.new), 'y,ies')}; {plan.repeats} already there; "
            f"{len(plan.skipped)} skipped."
        )
