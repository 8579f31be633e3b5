from typing import Any

from django.db import migrations, models


def rebuild_texts(apps: Any, schema_editor: Any) -> None:
    """Earlier notes kept only the lines that their points quoted, so the text is made of those."""
    database = schema_editor.connection.alias
    for notes in apps.get_model("conflicts", "PastedNotes").objects.using(database):
        lines = {line: text for draft in notes.drafts.all() for line, text in draft.quotes}
        notes.text = "\n".join(lines.get(n, "") for n in range(1, max(lines, default=0) + 1))
        notes.save(update_fields=["text"])
        notes.drafts.filter(state="left_out").exclude(kind="decision").delete()


class Migration(migrations.Migration):
    dependencies = [("conflicts", "0011_former_wording")]

    operations = [
        migrations.AddField("pastednotes", "text", models.TextField(default="")),
        migrations.AddField("pastednotes", "notice", models.TextField(default="")),
        migrations.AddField("pastednotes", "edited_in", models.TextField(default="")),
        migrations.AddField("notesdraft", "edited_in", models.TextField(default="")),
        migrations.AddField("notesdraft", "retracted_on", models.PositiveIntegerField(null=True)),
        migrations.RunPython(rebuild_texts, migrations.RunPython.noop),
        migrations.RemoveField("notesdraft", "kind"),
    ]
