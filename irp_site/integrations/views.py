from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from decisions.accounts.access import Access, Level
from decisions.exports.files import FORMATS
from decisions.ledger.chain import head_of
from decisions.web.guards import absolute_url, project_page
from irp_site.integrations.figma import FigmaPlugin
from irp_site.integrations.slack.views import slack_section


@project_page(Level.PUBLIC)
def integrations(request: HttpRequest, access: Access) -> HttpResponse:
    current = absolute_url(request, reverse("api:current", args=[access.project.slug]))
    context = {
        "base": current.removesuffix("/current.json"),
        "slack": slack_section(request, access) if access.is_member else None,
        "figma": FigmaPlugin(request, access.project),
        "head": head_of(access.project),
        "formats": FORMATS,
    }
    return render(request, "integrations/integrations.html", context)
