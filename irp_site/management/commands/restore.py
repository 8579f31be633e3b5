from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from irp_site.backups.backup import describe_damage, heads_of
from irp_site.backups.file import Salvage
from irp_site.backups.restore import restore


class Command(BaseCommand):
    help = "Load a backup into an empty site, on SQLite or PostgreSQL, and verify it."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a file that backup wrote")
        parser.add_argument(
            "--skip-damaged", action="store_true", help="leave out entries that fail their hashes"
        )

    def handle(self, *args: Any, file: Path, skip_damaged: bool = False, **options: Any) -> None:
        salvage = Salvage() if skip_damaged else None
        lines = heads_of(restore(file, salvage=salvage))
        if salvage and salvage.notes:
            lines += [
                *describe_damage(salvage.inspector.found),
                "Each was left out, with a note in its place, so those projects have new heads. "
                "Whatever such an entry replaced or retired is in force again.",
            ]
        self.stdout.write("\n".join([*lines, f"Restored and verified {file}."]))
