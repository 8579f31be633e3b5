"""Moves the queue from the table of django-tasks-db into the jobs' own rows."""

import json
from datetime import UTC
from typing import Any

import django.utils.timezone
from django.db import migrations, models
from django.db.migrations.recorder import MigrationRecorder

OLD_APP = "django_tasks_database"
OLD_TABLE = f"{OLD_APP}_dbtaskresult"
NO_DELAY_YEAR = 9999  # how the old table stores "run at once"


def adopt_queued_tasks(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    if OLD_TABLE not in connection.introspection.table_names():
        return
    jobs = apps.get_model("decisions", "Job").objects
    jobs.update(run_after=models.F("created_at"))
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT args_kwargs, worker_ids, priority, run_after FROM {OLD_TABLE}")
        for arguments, worker_ids, priority, run_after in cursor.fetchall():
            job = jobs.filter(pk=json.loads(arguments)["args"][0])
            workers = json.loads(worker_ids)
            job.update(priority=priority, attempts=len(workers), worker=(workers or [""])[-1])
            if run_after.year != NO_DELAY_YEAR:
                job.update(run_after=run_after.replace(tzinfo=run_after.tzinfo or UTC))
        cursor.execute(f"DROP TABLE {OLD_TABLE}")
    MigrationRecorder(connection).migration_qs.filter(app=OLD_APP).delete()


class Migration(migrations.Migration):
    dependencies = [("decisions", "0018_derived_version")]

    operations = [
        migrations.AddField(
            "job", "run_after", models.DateTimeField(default=django.utils.timezone.now)
        ),
        migrations.AddField("job", "priority", models.SmallIntegerField(default=0)),
        migrations.AddField("job", "attempts", models.PositiveSmallIntegerField(default=0)),
        migrations.AddField("job", "worker", models.CharField(blank=True, max_length=32)),
        migrations.AddField("job", "claimed_at", models.DateTimeField(null=True)),
        migrations.AddIndex("job", models.Index(fields=["status", "run_after"], name="job_queue")),
        migrations.RunPython(adopt_queued_tasks, migrations.RunPython.noop),
    ]
