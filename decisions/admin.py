"""The Django admin. Accounts and memberships are editable, and the ledger is read-only."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from decisions.models import Entry, Membership, Project


class ReadOnlyAdmin(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    list_display = ["seq", "project", "recorded_at", "recorded_by"]
    list_filter = ["project"]


@admin.register(Project)
class ProjectAdmin(ReadOnlyAdmin):
    """Read-only: the project's own settings pages also invalidate the workers' caches."""

    list_display = ["name", "slug", "public"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None and request.user.is_superuser and not obj.entries.exists()


@admin.register(Membership)
class MembershipAdmin(admin.ModelAdmin):
    list_display = ["user", "project", "role"]
    list_filter = ["project"]


admin.site.site_header = admin.site.site_title = "irp-web admin"
