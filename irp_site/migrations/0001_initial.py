from typing import Any

from django.db import migrations, models
from django.utils.crypto import get_random_string


def make_key(apps: Any, schema_editor: Any) -> None:
    # Made here, as a key first made inside a request could be rolled back after it was used.
    if schema_editor.connection.vendor != "sqlite":
        apps.get_model("irp_site", "SharedSecret").objects.create(pk=1, key=get_random_string(64))


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="SharedSecret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
            ],
        ),
        migrations.RunPython(make_key, migrations.RunPython.noop),
    ]
