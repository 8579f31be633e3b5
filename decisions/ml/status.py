"""Whether this site's models are installed and usable. Only the check by meaning needs them."""

from django.conf import settings
from django.db.models import QuerySet

from decisions.errors import BadInput
from decisions.ml import catalogue
from decisions.ml.client import SharedModels, shared_models
from decisions.ml.install import known_fault
from decisions.ml.loaded import NOT_OPENED, Models, models_in
from decisions.models import Job
from decisions.models.jobs import UNFINISHED
from decisions.queries import count_of, prepared

INSTALL_JOB = "install_models"


def models_installed() -> bool:
    return catalogue.is_installed(settings.MODELS_DIR)


def models_fault() -> str:
    """Why the installed models cannot be used, as a clause, or "". Cheap enough for any page."""
    if not models_installed():
        return ""
    return known_fault(settings.MODELS_DIR) or (NOT_OPENED if site_models().failed_to_open else "")


def model_files_usable() -> bool:
    """If not, no call can succeed until someone installs or repairs them."""
    return models_installed() and not known_fault(settings.MODELS_DIR)


def site_models() -> Models:
    return models_in(settings.MODELS_DIR) if settings.MODELS_IN_PROCESS else model_server()


def model_server() -> SharedModels:
    return shared_models(settings.MODELS_DIR, settings.DATA_DIR / "model-server")


@prepared
def _unfinished_installs() -> QuerySet[Job, int]:
    return count_of(Job.objects.filter(project=None, kind=INSTALL_JOB, status__in=UNFINISHED))


def models_being_installed() -> bool:
    return _unfinished_installs()[0] > 0


def download_size() -> str:
    return f"{catalogue.DOWNLOAD_BYTES / 1e9:.1f} GB"


def how_to_install() -> str:
    if models_being_installed():
        return "They are being installed now."
    if not catalogue.has_runtime():
        return "This server lacks the software that runs them. The site's settings say more."
    return "A site admin can install them in Site settings."


def require_models() -> None:
    if not models_installed():
        raise BadInput(
            f"The check by meaning needs its models. {how_to_install()}",
            hint="The command for it is `irp-web install_models`.",
        )
