from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from decisions.formats import jsonl
from decisions.management.base import ProjectCommand
from decisions.reading.window import current_state


class Command(ProjectCommand):
    help = "Write a project's ledger, or its current state."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", choices=["jsonl", "current"], default="jsonl")
        parser.add_argument("--out", metavar="PATH", type=Path, help="standard output by default")

    def handle(self, *args: Any, slug: str, format: str, out: Path | None, **options: Any) -> None:
        project = self.project(slug)
        chunks = jsonl.write(project) if format == "jsonl" else [current_state(project).body]
        if out:
            with Path(out).open("wb") as file:
                file.writelines(chunks)
        else:
            for chunk in chunks:
                self.stdout.write(chunk.decode(), ending="")
