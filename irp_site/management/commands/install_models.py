from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from decisions.ml.install import install

_PERCENT_A_LINE = 5


class Command(BaseCommand):
    help = "Fetch, verify and prepare the models for the check by meaning."
    requires_system_checks = []  # it needs no database

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--from", dest="source", type=Path, metavar="FOLDER", help="copy the files from here"
        )

    def handle(self, *args: Any, source: Path | None, **options: Any) -> None:
        shown = set()

        def progress(share: float, doing: str) -> None:
            percent = int(share * 100) // _PERCENT_A_LINE * _PERCENT_A_LINE
            if (line := f"{percent:3}% {doing}") not in shown:
                shown.add(line)
                self.stdout.write(line)
                self.stdout.flush()

        try:
            is_new = install(settings.MODELS_DIR, source=source, progress=progress)
        except KeyboardInterrupt:
            raise CommandError("Stopped. Run it again to go on: whole files are kept.") from None
        self.stdout.write(
            f"The models are {'' if is_new else 'already '}installed in {settings.MODELS_DIR}.\n"
            "New projects check by meaning. An admin can turn it on in an older one's settings."
        )
