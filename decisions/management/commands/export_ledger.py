import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from decisions.exports import adr
from decisions.exports.files import FORMATS, export
from decisions.exports.selection import Selection
from decisions.management.base import ProjectCommand
from decisions.search.filters import Filters


class Command(ProjectCommand):
    help = "Write a project's ledger or its decisions, in any format that we write."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", choices=sorted(FORMATS.keys() - {"atom"}), default="jsonl")
        parser.add_argument(
            "--out",
            metavar="PATH",
            type=Path,
            help="standard output by default; for adr, a folder or a .zip",
        )

    def handle(self, *args: Any, slug: str, format: str, out: Path | None, **options: Any) -> None:
        project = self.project(slug)
        if out and format == "adr" and out.suffix != ".zip":
            out.mkdir(parents=True, exist_ok=True)
            for name, content in adr.each_file(Selection(project, Filters())):
                (out / name).write_bytes(content)
        elif out:
            chunks = export(project, format, Filters())
            with out.open("wb") as file:
                file.writelines(chunks)
        elif format in ("xlsx", "adr"):
            if sys.stdout.isatty():
                raise CommandError(f"--format {format} is not text: name a file with --out.")
            sys.stdout.buffer.writelines(export(project, format, Filters()))
        else:
            for chunk in export(project, format, Filters()):
                self.stdout.write(chunk.decode(), ending="")
