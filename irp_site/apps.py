import gc

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "irp_site"

    def ready(self) -> None:
        # Imports, sweeps and indexes make millions of objects that live on. At Python's default
        # of 700, the collector would keep walking them.
        gc.set_threshold(50_000)
