import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0026_document_folders"),
        ("irp_site", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SlackConnection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("bot_token", models.TextField()),
                ("app_token", models.TextField()),
                ("site", models.TextField()),
                ("team_id", models.TextField(default="")),
                ("team_name", models.TextField(default="")),
                ("problem", models.TextField(default="")),
                ("reported_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="SlackChannel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("team_id", models.TextField()),
                ("channel_id", models.TextField()),
                ("name", models.TextField(default="")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slack_channels",
                        to="decisions.project",
                    ),
                ),
                (
                    "tied_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("team_id", "channel_id"), name="one_project_a_channel"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SlackIdentity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("team_id", models.TextField()),
                ("slack_user_id", models.TextField()),
                ("name", models.TextField(default="")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slack_identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("team_id", "slack_user_id"), name="one_account_a_slack_user"
                    ),
                    models.UniqueConstraint(
                        fields=("team_id", "user"), name="one_slack_user_an_account"
                    ),
                ],
            },
        ),
    ]
