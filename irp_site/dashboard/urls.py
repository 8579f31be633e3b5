from django.urls import include, path, register_converter

from irp_site.dashboard import (
    decision_list,
    documents,
    domains,
    entry,
    entry_forms,
    home,
    overview,
    palette,
    settings,
    timeline,
    undo_import,
)
from irp_site.dashboard.domains import DomainConverter
from irp_site.dashboard.summary.views import summary_page
from irp_site.integrations.figma import download_figma_plugin
from irp_site.integrations.slack import views as slack
from irp_site.integrations.views import integrations

register_converter(DomainConverter, "domain")

_project = [
    path("domains/", domains.domain_list, name="domains"),
    path("domains/<domain:domain>", domains.domain_page, name="domain"),
    path("approvers/<domain:domain>", domains.domain_approvers_page, name="domain_approvers"),
    path("summary/", summary_page, name="summary"),
    path("settings/", settings.project_settings, name="settings"),
    path("", overview.overview, name="overview"),
    path("decisions/", decision_list.decision_list, name="decisions"),
    path("jump/", palette.project_palette, name="palette"),
    path("answer/", decision_list.answer_question, name="answer"),
    path("decisions/<path:id>", entry.entry_by_id, name="entry_by_id"),
    path("entries/<int:seq>/", entry.entry_page, name="entry"),
    path("entries/<int:seq>/review/", entry_forms.review_page, name="review"),
    path("entries/<int:seq>/<slug:action>/", entry_forms.remark, name="remark"),
    path("import/undo/", undo_import.undo_page, name="undo_import"),
    path("integrations/slack/", slack.slack_settings, name="slack_settings"),
    path("timeline/", timeline.timeline, name="timeline"),
    path("documents/", documents.document_list, name="documents"),
    path("documents/<path:path>", documents.document_page, name="document"),
    path("integrations/", integrations, name="integrations"),
    path("integrations/figma.zip", download_figma_plugin, name="figma_plugin"),
]
urlpatterns = [
    path("projects/example/", home.create_example, name="create_example"),
    path("", home.home, name="home"),
    path("search/", decision_list.site_search, name="search"),
    path("jump/", palette.site_palette, name="site_palette"),
    path("projects/new/", home.new_project, name="new_project"),
    path("settings/", settings.site_settings, name="site_settings"),
    path("account/slack/", slack.slack_account, name="slack_account"),
    path("slack/channel/", slack.slack_channel, name="slack_channel"),
    path("p/<slug:slug>/", include(_project)),
]
