from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html

from conflicts.models import Conflict, Judgment
from decisions.admin import ProjectAdmin, ReadOnlyAdmin
from decisions.models import Project

admin.site.unregister(Project)


@admin.register(Project)
class TunableProjectAdmin(ProjectAdmin):
    list_display = [*ProjectAdmin.list_display, "tuning"]

    def tuning(self, project: Project) -> str:
        return format_html(
            '<a href="{}">Tune the check</a>', reverse("tuning", args=[project.slug])
        )


@admin.register(Conflict)
class ConflictAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "kind", "status", "question"]
    list_filter = ["project", "status"]


@admin.register(Judgment)
class JudgmentAdmin(ReadOnlyAdmin):
    list_display = ["conflict", "outcome", "judged_by", "judged_at"]
