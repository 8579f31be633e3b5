"""The site's settings, less the costs that protect nothing in a throw-away site."""

import gc

# Start-up makes many objects and little garbage, and the tests start hundreds of processes.
gc.set_threshold(20_000)

from django.conf import global_settings  # noqa: E402

from irp_site.settings import *  # noqa: E402, F403
from irp_site.settings import DATABASES  # noqa: E402

# Django's own hashers still read the passwords in released data folders.
PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    *global_settings.PASSWORD_HASHERS,
]

# A commit still outlives a killed process. It need not outlive a power cut.
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    _options = DATABASES["default"]["OPTIONS"]
    DATABASES = {
        "default": DATABASES["default"]
        | {
            "OPTIONS": _options
            | {"init_command": f"{_options['init_command']}; PRAGMA synchronous=OFF"}
        }
    }
