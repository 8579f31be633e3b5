from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from irp_site.backups.backup import back_up, heads_of


class Command(BaseCommand):
    help = (
        "Write one consistent copy of the whole site, which may be in use. "
        "The command `restore FILE` loads it into an empty site."
    )
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="the file to write")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        self.stdout.write("\n".join([*heads_of(back_up(file)), f"Backed up to {file}."]))
