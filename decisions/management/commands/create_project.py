from typing import Any

from django.core.management import CommandParser

from decisions.management.base import ProjectCommand
from decisions.projects import create_project


class Command(ProjectCommand):
    help = "Create an empty project."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--name", default="", help="the name that people see")

    def handle(self, *args: Any, slug: str, name: str, **options: Any) -> None:
        create_project(slug=slug, name=name)
        self.stdout.write(f"Created {slug}.")
