from typing import Any

from decisions.errors import ModelsUnavailable
from decisions.management.base import ProjectCommand
from decisions.ml.status import models_installed
from decisions.search.vector_store import store_missing_vectors
from irp_site.server.migrate import rebuild_project


class Command(ProjectCommand):
    help = "Recreate a project's derived state from its ledger alone."

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        project = self.project(slug)
        entries = rebuild_project(project)
        project.vectors.all().delete()
        if project.uses_meaning and models_installed():
            try:
                store_missing_vectors(project)
            except ModelsUnavailable as error:
                self.stderr.write(f"The vectors will be made later: {error}")
        self.stdout.write(f"Rebuilt from {entries} entries.")
