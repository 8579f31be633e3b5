import ctypes
import gc
import platform

from django.apps import AppConfig
from django.db.models.signals import post_migrate

_M_ARENA_MAX = -8  # from malloc.h
_MALLOC_ARENAS = 2
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _REUSED_BYTES = -1, -3, 4 * 2**20


class SiteConfig(AppConfig):
    name = "irp_site"

    def ready(self) -> None:
        from decisions.notifications.inbox import notified
        from irp_site.dashboard import undo_import  # noqa: F401 (registers its job kind)
        from irp_site.integrations.slack.tasks import queue_direct_messages
        from irp_site.server.migrate import after_migrate

        notified.connect(queue_direct_messages)
        post_migrate.connect(after_migrate, sender=self)
        # Imports, sweeps and indexes make millions of long-lived objects. At Python's default
        # of 700, the collector would keep walking them.
        gc.set_threshold(50_000)
        # glibc would reserve a heap of 64 MB for each thread, which counts against a memory cap.
        if platform.libc_ver()[0] == "glibc":
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_ARENA_MAX, _MALLOC_ARENAS)
            # It would also hand a search's arrays back to the kernel, only to fault them in again.
            mallopt(_M_MMAP_THRESHOLD, _REUSED_BYTES)
            mallopt(_M_TRIM_THRESHOLD, 2 * _REUSED_BYTES)
