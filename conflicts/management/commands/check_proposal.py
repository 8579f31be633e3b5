import json
import sys
from typing import Any

from django.core.management import CommandParser

from conflicts.checking import as_json, check_fields
from conflicts.language_model_check import Asker
from decisions.errors import validated
from decisions.ledger.drafts import Draft
from decisions.management.base import FOUND_SOMETHING, ProjectCommand


class Command(ProjectCommand):
    help = "Compare a proposal with the decisions in force. Writes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("text", metavar="TEXT")
        parser.add_argument("--why", default="", help="the proposal's reason")
        parser.add_argument("--domain", default="", help="the proposal's domain")
        parser.add_argument("--json", action="store_true", help="print the API's answer")
        parser.add_argument("--strict", action="store_true", help="exit 10 on a conflict")

    def handle(self, *args: Any, slug: str, text: str, why: str, domain: str, **flags: Any) -> None:
        draft = validated(Draft, {"what": text, "why": why, "domain": domain})
        asker = Asker(None, background=True)
        answer = as_json(draft.what, check_fields(self.project(slug), draft.written(), asker=asker))
        self.stdout.write(json.dumps(answer, indent=2) if flags["json"] else answer["text"])
        if flags["strict"] and answer["status"] == "conflict":
            sys.exit(FOUND_SOMETHING)
