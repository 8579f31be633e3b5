"""The tabs at the top of a project's pages."""

from django import template
from django.http import HttpRequest

from decisions.accounts.access import Access
from decisions.templatetags.ledger import keeps_plan
from irp_site.dashboard.navigation import Navigation, navigation_for

register = template.Library()


@register.simple_tag
def navigation(request: HttpRequest, access: Access) -> Navigation:
    route = request.resolver_match and request.resolver_match.url_name
    has_plan = access.is_member and keeps_plan(access.project)
    return navigation_for(access, route or "", keeps_plan=has_plan)
