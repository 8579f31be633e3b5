import asyncio
import os
from contextlib import suppress
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser


class Command(BaseCommand):
    help = "Let an agent read, search, check and propose: an MCP server on standard input."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        for name, meaning in (
            ("url", "the site's address, or a project's API address"),
            ("project", "the project's short name, if the token reaches several"),
            ("token", "an API token; other users of this computer can see arguments"),
        ):
            variable = f"IRP_{name.upper()}"
            default = os.environ.get(variable, "")
            parser.add_argument(f"--{name}", default=default, help=f"{meaning} (or set {variable})")

    def handle(self, *args: Any, url: str, project: str, token: str, **options: Any) -> None:
        try:
            from irp_site.integrations.mcp_stdio import ApiClient, ApiError, serve
        except ImportError:
            raise CommandError('This needs the mcp extra: run `pip install ".[mcp]"`.') from None
        try:
            api = ApiClient(url, token=token, project=project)
        except ApiError as error:
            raise CommandError(str(error)) from None
        with suppress(KeyboardInterrupt):
            asyncio.run(serve(api))
