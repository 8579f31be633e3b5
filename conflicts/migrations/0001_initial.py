import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("decisions", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Conflict",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("kind", models.CharField(max_length=20)),
                ("severity", models.CharField(max_length=6)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("check", "The check"),
                            ("sweep", "A sweep"),
                            ("model", "The second reader"),
                            ("plan", "A plan rule"),
                            ("person", "A person"),
                        ],
                        max_length=6,
                    ),
                ),
                ("question", models.TextField()),
                ("reason", models.TextField()),
                ("subject", models.TextField(default="")),
                ("matched_on", models.JSONField(default=list)),
                ("created_at", models.DateTimeField()),
                ("created_by", models.TextField()),
                ("earlier_seq", models.PositiveIntegerField(null=True)),
                ("newer_seq", models.PositiveIntegerField(null=True)),
                ("checked", models.JSONField(default=dict)),
                ("domain", models.TextField(default="")),
                ("position", models.PositiveIntegerField()),
                ("method", models.CharField(default="", max_length=10)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("deferred", "Deferred"),
                            ("resolved", "Resolved"),
                            ("dismissed", "Dismissed"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[("real", "Real"), ("false", "False")], default="", max_length=5
                    ),
                ),
                ("revisit_on", models.DateField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conflicts",
                        to="decisions.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.CharField(max_length=1)),
                ("quote", models.TextField()),
                ("source", models.TextField()),
                ("seq", models.PositiveIntegerField(null=True)),
                ("line", models.PositiveIntegerField(default=0)),
                ("sentence", models.TextField(default="")),
                ("spans", models.JSONField(default=list)),
                (
                    "conflict",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evidence",
                        to="conflicts.conflict",
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evidence",
                        to="decisions.document",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Judgment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("outcome", models.CharField(max_length=16)),
                ("rationale", models.TextField(default="")),
                ("revisit_on", models.DateField(null=True)),
                ("blocks", models.JSONField(default=list)),
                ("owner", models.TextField(default="")),
                ("judged_by", models.TextField()),
                ("judged_at", models.DateTimeField()),
                ("appended", models.JSONField(default=list)),
                ("ended", models.JSONField(default=list)),
                (
                    "conflict",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="judgments",
                        to="conflicts.conflict",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="KnownMismatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("added_by", models.TextField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="known_mismatches",
                        to="decisions.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SettingsVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField()),
                ("values", models.JSONField()),
                ("differences", models.JSONField(default=list)),
                ("summary", models.TextField(default="")),
                ("changed_by", models.TextField(default="")),
                ("changed_at", models.DateTimeField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="settings_versions",
                        to="decisions.project",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddField(
            model_name="conflict",
            name="settings",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="conflicts.settingsversion",
            ),
        ),
        migrations.CreateModel(
            name="Sweep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("since", models.CharField(max_length=40)),
                ("paths", models.JSONField(default=list)),
                ("week", models.DateField(null=True)),
                ("started_by", models.TextField()),
                ("started_at", models.DateTimeField(auto_now_add=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("beat_at", models.DateTimeField(auto_now_add=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("targets", models.PositiveIntegerField(default=0)),
                ("found", models.JSONField(default=list)),
                ("seen_again", models.JSONField(default=list)),
                ("suppressed", models.PositiveIntegerField(default=0)),
                ("problems", models.JSONField(default=list)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sweeps",
                        to="decisions.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WordLists",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stopwords", models.JSONField(default=list)),
                ("keep_words", models.JSONField(default=list)),
                ("synonyms", models.JSONField(default=list)),
                ("rivals", models.JSONField(default=list)),
                ("incompatible", models.JSONField(default=list)),
                (
                    "domain",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="decisions.domain",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="word_lists",
                        to="decisions.project",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="settingsversion",
            constraint=models.UniqueConstraint(
                fields=("project", "revision"), name="one_version_each"
            ),
        ),
        migrations.AddIndex(
            model_name="conflict",
            index=models.Index(fields=["project", "status"], name="conflicts_c_project_2bd702_idx"),
        ),
        migrations.AddIndex(
            model_name="conflict",
            index=models.Index(
                fields=["project", "origin", "verdict"], name="conflicts_c_project_16c28d_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="conflict",
            index=models.Index(fields=["earlier_seq"], name="conflicts_c_earlier_f0d3b1_idx"),
        ),
        migrations.AddIndex(
            model_name="conflict",
            index=models.Index(fields=["newer_seq"], name="conflicts_c_newer_s_1454b8_idx"),
        ),
        migrations.AddConstraint(
            model_name="conflict",
            constraint=models.UniqueConstraint(
                fields=("project", "number"), name="one_number_each"
            ),
        ),
        migrations.AddIndex(
            model_name="sweep",
            index=models.Index(fields=["status"], name="conflicts_s_status_286bee_idx"),
        ),
        migrations.AddConstraint(
            model_name="sweep",
            constraint=models.UniqueConstraint(fields=("project", "week"), name="one_sweep_a_week"),
        ),
        migrations.AddConstraint(
            model_name="wordlists",
            constraint=models.UniqueConstraint(
                condition=models.Q(("domain", None)),
                fields=("project",),
                name="one_project_word_list",
            ),
        ),
    ]
