from typing import Any

from django.db import migrations, models


def relabel_departures(apps: Any, schema_editor: Any) -> None:
    """These were stored as "asked", the kind of a colleague's question."""
    asked = apps.get_model("decisions", "Notification").objects.filter(kind="asked")
    for topic in ("sign-off:", "domain-approvers:"):
        asked.filter(topic__startswith=topic).update(kind="approver_left")


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0030_show_plan"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notification",
            name="kind",
            field=models.CharField(
                choices=[
                    ("approval_wanted", "Approval wanted"),
                    ("agent_proposal", "From your agent"),
                    ("objection", "Objection"),
                    ("mentioned", "Mentioned"),
                    ("answered", "Answered"),
                    ("asked", "Asked"),
                    ("approver_left", "Approver left"),
                    ("proposal_settled", "Settled"),
                    ("contradicted", "Contradicted"),
                    ("replaced", "Changed"),
                    ("review_due", "Review due"),
                    ("deferral_due", "Deferral due"),
                    ("exception_ended", "Exception ran out"),
                    ("domain", "Decided"),
                ],
                max_length=20,
            ),
        ),
        migrations.RunPython(relabel_departures, migrations.RunPython.noop),
    ]
