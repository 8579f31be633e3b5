from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from decisions.documents.sync import is_shallow, sync_folder
from decisions.management.base import ProjectCommand


class Command(ProjectCommand):
    help = "Read a folder's Markdown and text files, with all its subfolders, as documents."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("folder", type=Path)
        parser.add_argument(
            "--encoding",
            default="",
            metavar="NAME",
            help="the encoding of files that are not Unicode",
        )

    def handle(self, *args: Any, slug: str, folder: Path, **options: Any) -> None:
        done = sync_folder(self.project(slug), Path(folder), encoding=options["encoding"])
        self.stdout.write(
            f"{done.changed} new or changed, {done.unchanged} unchanged, {done.removed} removed."
        )
        for guess in done.guesses:
            self.stdout.write(f"Unsure of {guess} Use --encoding NAME.")
        for path in done.renamed:
            self.stdout.write(f"Kept as {path}, because another folder has a file of that name.")
        if is_shallow(Path(folder)):
            self.stdout.write(
                "This is a shallow clone, so old files may count as recently changed. "
                "For exact dates, run `git fetch --unshallow` first."
            )
