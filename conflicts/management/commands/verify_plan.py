import json
import sys
from typing import Any

from django.core.management import CommandParser

from conflicts.plan.rules import RULES
from conflicts.plan.verification import checklist_of
from decisions.management.base import FOUND_SOMETHING, ProjectCommand


class Command(ProjectCommand):
    help = "Check the plan against its rules, and exit 10 on a finding."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--json", action="store_true", help="print the API's answer")

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        answer = checklist_of(self.project(slug))
        if options["json"]:
            self.stdout.write(json.dumps(answer, indent=2))
        for rule, label in () if options["json"] else RULES.items():
            found = [finding for finding in answer["findings"] if finding["rule"] == rule]
            self.stdout.write(f"[{' ' if found else 'x'}] {label}")
            for finding in found:
                self.stdout.write(
                    f"    {rule}: {finding['message']} ({', '.join(finding['entries'])})"
                )
        for each in () if options["json"] else answer["advice"]:
            self.stdout.write(f"Advice: {each['message']} ({each['entries'][0]})")
        if not answer["passed"]:
            sys.exit(FOUND_SOMETHING)
