from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from irp_site.backups.restore import restore
from irp_site.backups.summary import heads_of


class Command(BaseCommand):
    help = "Load a backup into an empty site, on SQLite or PostgreSQL, and verify it."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a file that backup wrote")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        self.stdout.write("\n".join([*heads_of(restore(file)), f"Restored and verified {file}."]))
