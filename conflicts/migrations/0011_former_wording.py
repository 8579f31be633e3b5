from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conflicts", "0010_pending_checks"),
    ]

    operations = [
        migrations.AddField(
            model_name="pendingcheck",
            name="former_wording",
            field=models.JSONField(null=True),
        ),
    ]
