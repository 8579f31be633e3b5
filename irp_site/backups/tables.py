"""Which tables a backup holds, as they stood after a given set of migrations."""

from collections.abc import Collection

from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from decisions.errors import BadInput

# A table is backed up unless its model, or its whole app, is named in one of these two sets.
# Rebuilt after a restore, or computed again when it is next needed.
DERIVED = {
    "conflicts.keptanswer",
    "decisions.entryvector",
    "decisions.idcounter",
    "decisions.link",
    "decisions.record",
}
# Work in progress, sessions and the secret key. A restored site starts without them.
TRANSIENT = {
    "axes",
    "django_tasks_database",
    "sessions",
    "decisions.delivery",
    "decisions.exportpiece",
    "decisions.heartbeat",
    "decisions.job",
    "decisions.outgoingmail",
    "decisions.upload",
    "irp_site.sharedsecret",
}
# Every migrated site has these. They are copied all the same, since other rows name their ids.
MADE_BY_MIGRATE = ("auth.permission", "contenttypes.contenttype")


def is_left_out(model: type[Model]) -> bool:
    return bool({model._meta.app_label, model._meta.label_lower} & (DERIVED | TRANSIENT))


def not_installed(holder: str, app: str) -> BadInput:
    """Rows cannot be copied or loaded without their app's models."""
    if app in ("account", "socialaccount"):
        return BadInput(
            f"{holder} holds single sign-on ties, which need the oidc extra: "
            "run `pip install '.[oidc]'` in the clone."
        )
    return BadInput(
        f"{holder} holds data of {app!r}, which is not installed here: "
        "use the version of irp-web that wrote it."
    )


def applied(loader: MigrationLoader) -> list[tuple[str, str]]:
    return sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)


def kept_models(
    loader: MigrationLoader, migrations: Collection[tuple[str, str]]
) -> dict[str, type[Model]]:
    if not migrations:
        return {}
    models = loader.project_state(list(migrations)).apps.get_models(include_auto_created=True)
    return {
        model._meta.label_lower: model
        for model in sorted(models, key=lambda model: model._meta.label_lower)
        if model._meta.managed and not model._meta.proxy and not is_left_out(model)
    }
