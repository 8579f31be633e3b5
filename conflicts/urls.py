from django.urls import include, path

from conflicts.views import example, propose, settings

_project = [
    path("propose/", propose.propose, name="propose"),
    path("settings/", settings.project_settings, name="settings"),
]
urlpatterns = [
    path("projects/example/", example.create_example, name="create_example"),
    path("p/<slug:slug>/", include(_project)),
]
