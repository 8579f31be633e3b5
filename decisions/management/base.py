from django.core.management import BaseCommand, CommandError, CommandParser

from decisions.models import Project

# The exit code of a command that ran well and found a conflict or a blocker.
FOUND_SOMETHING = 10


class ProjectCommand(BaseCommand):
    """A command whose first argument names a project."""

    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the project's short name")

    def project(self, slug: str) -> Project:
        project = Project.objects.filter(slug=slug).first() if slug.isascii() else None
        if project is None:
            raise CommandError(f"There is no project {slug!r}: make it with `create_project`.")
        return project
