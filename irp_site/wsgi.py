import os
from collections.abc import Iterable
from typing import Any

import django
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "irp_site.settings")
django.setup(set_prefix=False)

from irp_site.server.middleware import Handler, apply_proxy_headers  # noqa: E402 (needs models)

_django = Handler()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Under a sub-path, answer whether or not the proxy has stripped the prefix."""
    prefix = settings.FORCE_SCRIPT_NAME
    path = environ.get("PATH_INFO", "")
    if prefix and not environ.get("SCRIPT_NAME") and f"{path}/".startswith(f"{prefix}/"):
        environ["PATH_INFO"] = path.removeprefix(prefix) or "/"
    apply_proxy_headers(environ)
    return _django(environ, start_response)
