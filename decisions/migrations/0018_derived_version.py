from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0017_webhook_makers"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="derived_version",
            field=models.PositiveSmallIntegerField(db_default=0, default=0, editable=False),
        ),
        # The default lets the removal be reversed on a table that has rows.
        migrations.AlterField(
            model_name="record",
            name="version",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.RemoveField(model_name="record", name="version"),
    ]
