import sys
from typing import Any

from conflicts.gate import gate
from decisions.management.base import FOUND_SOMETHING, ProjectCommand


class Command(ProjectCommand):
    help = "Exit 10 while anything is waiting for a person, and name each."

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        answer = gate(self.project(slug))
        for blocker in answer["blockers"]:
            self.stdout.write(blocker["message"])
        if not answer["passed"]:
            sys.exit(FOUND_SOMETHING)
        self.stdout.write("The gate passes.")
