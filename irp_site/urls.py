from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_safe

from irp_site.api import api
from irp_site.server.errors import require_healthy


@require_safe
def health(request: HttpRequest) -> JsonResponse:
    require_healthy()
    return JsonResponse({"status": "ok"})


if not settings.SOCIALACCOUNT_PROVIDERS:  # allauth is then installed only for the sake of backups
    for model in filter(admin.site.is_registered, apps.get_models()):
        if model.__module__.startswith("allauth."):
            admin.site.unregister(model)

urlpatterns = [
    path("api/v1/", api.urls),
    path("health", health, name="health"),
    path("api/v1/health", health),
    path("", include("conflicts.urls")),
    path("", include("decisions.urls")),
    # Last, since it answers for every other action on an entry.
    path("", include("irp_site.dashboard.urls")),
    path("admin/", admin.site.urls),
]
if settings.SOCIALACCOUNT_PROVIDERS:
    urlpatterns.append(path("", include("irp_site.sso.views")))

handler400 = "irp_site.server.errors.bad_request"
handler403 = "irp_site.server.errors.forbidden"
handler404 = "irp_site.server.errors.not_found"
handler500 = "irp_site.server.errors.server_error"
