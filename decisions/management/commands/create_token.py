from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandError, CommandParser

from decisions.accounts.access import create_token
from decisions.management.base import ProjectCommand
from decisions.models import Token


class Command(ProjectCommand):
    help = "Create an API token for a user, and print it alone."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", metavar="USER")
        parser.add_argument("--name", default="Made on the command line")
        parser.add_argument("--scope", choices=Token.Scope.values, default=Token.Scope.FULL)
        parser.add_argument("--project", metavar="SLUG", help="narrow it to one project")

    def handle(self, *args: Any, username: str, name: str, scope: str, **options: Any) -> None:
        user = User.objects.filter(username=username).first()
        if user is None:
            raise CommandError(f"There is no user {username!r}: make one with `createsuperuser`.")
        project = self.project(options["project"]) if options["project"] else None
        self.stdout.write(create_token(user, name=name, scope=scope, project=project))
