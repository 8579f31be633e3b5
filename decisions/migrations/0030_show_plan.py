from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0029_write_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="show_plan",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
