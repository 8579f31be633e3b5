from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0023_decision_numbers"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="domain_approvers",
            field=models.JSONField(db_default={}, default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="project",
            name="has_sign_offs",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
    ]
