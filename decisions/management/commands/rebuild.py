from typing import Any

from decisions.ledger.derive import rebuild
from decisions.management.base import ProjectCommand


class Command(ProjectCommand):
    help = "Recreate a project's derived state from its ledger alone."

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        self.stdout.write(f"Rebuilt from {rebuild(self.project(slug))} entries.")
