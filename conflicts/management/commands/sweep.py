from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from conflicts.judging.markdown import file_name, report_of
from conflicts.sweeps.passages import without_markup
from conflicts.sweeps.targets import DEFAULT_SINCE
from conflicts.sweeps.tasks import request_sweep, run_in_process
from decisions.management.base import ProjectCommand


class Command(ProjectCommand):
    help = "Compare documents with each other and with the ledger, and record the conflicts."

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **options)
        # So that paths may follow the flags, which argparse otherwise refuses.
        parser.parse_args = parser.parse_intermixed_args  # type: ignore[method-assign]
        return parser

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("paths", metavar="PATH", nargs="*", help="documents or folders")
        parser.add_argument("--since", default=DEFAULT_SINCE, help="7d, 12h, 2w, a date, or all")
        parser.add_argument(
            "--same-tags", action="store_true", help="compare only documents whose tags overlap"
        )
        parser.add_argument("--out", metavar="DIR", type=Path, help="write a report of each")

    def handle(self, *args: Any, slug: str, since: str, out: Path | None, **options: Any) -> None:
        project = self.project(slug)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        sweep = request_sweep(
            project,
            since=since,
            paths=options["paths"],
            same_tags=options.get("same_tags", False),
            user=None,
        )
        run_in_process(sweep)
        if sweep.status == "failed":
            raise CommandError(sweep.problems[0])
        numbers = {*sweep.found, *sweep.seen_again}
        for conflict in (c for c in project.conflicts.order_by("number") if c.number in numbers):
            if conflict.number in sweep.found:
                self.stdout.write(f"{conflict.name} [{conflict.kind}] {conflict.question}")
            if out:
                (out / file_name(conflict)).write_text(report_of(conflict), "utf-8")
        self._show_coverage(sweep.coverage)
        for problem in sweep.problems:
            self.stderr.write(problem)
        self.stdout.write(
            f"Swept {sweep.targets}: {len(sweep.found)} new, {len(sweep.seen_again)} seen before, "
            f"{sweep.suppressed} on the known list."
        )

    def _show_coverage(self, coverage: dict[str, Any]) -> None:
        for sides in coverage.get("worth_a_look", ()):
            quotes = (f"{side['source']} “{without_markup(side['quote'])}”" for side in sides)
            self.stdout.write(f"Worth a look: {' and '.join(quotes)}")
        if compared := coverage.get("compared"):
            self.stdout.write(
                "Compared by {method}: documents {documents:,}, decisions {decisions:,}, "
                "statements {statements:,}, close pairs {pairs:,}.".format(
                    method=coverage["method"], **compared
                )
            )
            if read := compared.get("sections_read"):
                self.stdout.write(f"Sections that the language model read: {read:,}.")
        for item in coverage.get("left_out", ()):
            self.stdout.write(f"Left out: {item['reason']} ({item['count']:,}).")
        for notice in coverage.get("notices", ()):
            self.stdout.write(notice)
