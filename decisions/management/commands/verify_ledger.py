from typing import Any

from django.core.management import CommandParser

from decisions.ledger.integrity import verify
from decisions.management.base import ProjectCommand


class Command(ProjectCommand):
    help = "Check a project's hash chain and derived state, and name the first bad entry."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--head", metavar="HASH", default="", help="a head hash noted earlier")

    def handle(self, *args: Any, slug: str, head: str, **options: Any) -> None:
        found = verify(self.project(slug), known_head=head)
        self.stdout.write(f"{found.seq} entries verified. Head: {found.hash}")
