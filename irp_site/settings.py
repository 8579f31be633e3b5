"""One settings file, driven by the environment. Importing it creates no file."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any

import dj_database_url
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

from decisions import limits
from irp_site import environment
from irp_site.environment import mail_server, secret_key
from irp_site.sso import config as oidc

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds templates and static files inside the package; a checkout holds them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

DATA_DIR = environment.data_dir()
MODELS_DIR = environment.folder("IRP_MODELS_DIR", DATA_DIR / "models")
MODELS_TIMEOUT = environment.number("IRP_MODELS_TIMEOUT", 4)
if not MODELS_TIMEOUT:
    raise ImproperlyConfigured("IRP_MODELS_TIMEOUT must be 1 or more seconds.")
MODELS_IN_PROCESS = False  # tests open the models themselves, with no model server
SECRET_KEY = lazy(secret_key, str)(DATA_DIR)
DEBUG = environment.flag("IRP_DEBUG")

_base = environment.address("IRP_BASE_URL")
_prefix = _base.path or os.environ.get("SCRIPT_NAME", "").rstrip("/")
BASE_URL = _base.geturl()
FORCE_SCRIPT_NAME = _prefix or None
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.words("IRP_ALLOWED_HOSTS")]
if _base.hostname:
    ALLOWED_HOSTS.append(_base.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_base.scheme}://{_base.netloc}"]
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_prefix}/"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _base.scheme == "https"
SECURE_HSTS_SECONDS = 365 * 86_400 if _base.scheme == "https" else 0
PROXIES = environment.number("IRP_PROXIES", 0)
SILENCED_SYSTEM_CHECKS = [
    "security.W005",  # HSTS for subdomains: they are not ours to bind
    "security.W008",  # the proxy redirects to https, and /health must answer on plain loopback
    "security.W021",  # HSTS preloading is for the domain's owner to choose
]
CSRF_FAILURE_VIEW = "irp_site.server.errors.csrf_failed"

INSTALLED_APPS = [
    "irp_site",
    "conflicts",
    "decisions",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "corsheaders",
    "django_htmx",
    "ninja",
    "template_partials",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "irp_site.server.middleware.StaticFilesMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "irp_site.server.middleware.ContentSecurityMiddleware",
    "irp_site.server.write_queue.LockTimeoutMiddleware",
    "irp_site.server.middleware.ModelsTimeoutMiddleware",
    # Outside CommonMiddleware, so that Content-Length is that of the body left out.
    "irp_site.server.middleware.HeadMiddleware",
    "django.middleware.common.CommonMiddleware",
    "irp_site.server.middleware.TokenRequestMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "decisions.web.guards.DraftCookieMiddleware",
    "irp_site.server.middleware.RefusalMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "irp_site.urls"
WSGI_APPLICATION = "irp_site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "template_partials.templatetags.partials",
                "decisions.templatetags.ledger",
                "decisions.templatetags.rows",
                "conflicts.templatetags.conflicts",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "decisions.web.context.project_context",
                "irp_site.dashboard.navigation.navigation_context",
            ],
        },
    }
]
FORM_RENDERER = "decisions.web.rendering.FormRenderer"

try:
    _database: dict[str, Any] = dict(
        dj_database_url.parse(os.environ["DATABASE_URL"])
        if os.environ.get("DATABASE_URL")
        else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "irp.sqlite3"}
    )
except ValueError:
    raise ImproperlyConfigured(
        "DATABASE_URL must look like postgres://user:password@host/name."
    ) from None
if _database["ENGINE"].endswith("sqlite3"):
    _database["OPTIONS"] = {
        # Writers queue at BEGIN; a reader that turned writer later could only fail.
        "transaction_mode": "IMMEDIATE",
        "timeout": 120,  # for jobs and commands; server/write_queue.py limits a request's wait
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
# Outside a transaction, a pooler such as PgBouncer would look for the cursor in another session.
_database["DISABLE_SERVER_SIDE_CURSORS"] = True
DATABASES = {"default": _database | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

USER_BACKEND = "irp_site.server.sessions.UserBackend"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", USER_BACKEND]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
SESSION_ENGINE = "irp_site.server.sessions"
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
# "next" can hold an invitation link.
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "next"]
AXES_RESET_ON_SUCCESS = True
# Otherwise every further attempt is added to the stored record, and keeps it from expiring.
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_CALLABLE = "irp_site.server.errors.locked_out"

SOCIALACCOUNT_PROVIDERS = oidc.providers()
SOCIALACCOUNT_ADAPTER = "irp_site.sso.views.Adapter"
OIDC_DOMAINS = oidc.sign_up_domains()
OIDC_CLIENT_AUTH = oidc.client_auth()
# Even with no provider set, so that `backup` and `restore` see linked accounts.
if oidc.is_installed():
    INSTALLED_APPS += oidc.APPS
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")
if SOCIALACCOUNT_PROVIDERS:
    INSTALLED_APPS.append(oidc.PROVIDER_APP)

# Plugins call from anywhere (Figma's origin is "null"), with a token and never with cookies.
CORS_ALLOW_ALL_ORIGINS = True
CORS_URLS_REGEX = r"^/api/"
CORS_ALLOW_HEADERS = ["authorization", "content-type", "idempotency-key", "if-none-match"]
CORS_EXPOSE_HEADERS = ["ETag", "Retry-After", "Left-Out"]
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)

DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FILES = limits.FILES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.FORM_FIELDS
# Uploads are read whole anyway, and a temporary file for each would use up file descriptors.
FILE_UPLOAD_MAX_MEMORY_SIZE = limits.UPLOAD_BYTES
RATE_LIMIT = environment.number("IRP_RATE_LIMIT", limits.REQUESTS_A_MINUTE)
WEBHOOK_HOSTS = environment.words("IRP_WEBHOOK_HOSTS")
WEBHOOK_PROXY = environment.address("IRP_WEBHOOK_PROXY").geturl()
SLACK_API_URL = f"{environment.address('IRP_SLACK_API_URL').geturl() or 'https://slack.com/api'}/"

# With an address, these override the language model in Site settings and turn on the second reader.
READER_URL = environment.address("IRP_READER_URL").geturl()
READER_MODEL = os.environ.get("IRP_READER_MODEL", "").strip()
READER_KEY = os.environ.get("IRP_READER_KEY", "").strip()
READER_PAIRS = environment.number("IRP_READER_PAIRS", 50)
READER_TIMEOUT = max(1, environment.number("IRP_READER_TIMEOUT", 30))

_mail = mail_server()
EMAIL_HOST, EMAIL_PORT = _mail.host, _mail.port
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail.user, _mail.password
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.starttls, _mail.tls
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = _mail.sender
# Where links in mail lead. `serve` tells its worker its own address.
MAIL_BASE_URL = BASE_URL or os.environ.get("IRP_SERVED_AT", "")

STATICFILES_DIRS = [_ASSETS / "static"]
# The address changes whenever a file does, so browsers may keep every file for good.
STATIC_URL = f"{_prefix}/static/{environment.static_version(_ASSETS / 'static')}/"
WHITENOISE_IMMUTABLE_FILE_TEST = None if DEBUG else "."
STORAGES = global_settings.STORAGES | {
    "staticfiles": {"BACKEND": "decisions.formatting.StaticFiles"}
}
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "irp_site.server.logs.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}},
}
