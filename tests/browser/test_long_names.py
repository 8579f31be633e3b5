"""The longest names that the site takes, with no space to break at, on a phone."""

import pytest

from tests.browser.test_accessibility import FORMS, OVERFLOW, SITE_PAGES
from tests.server.test_every_url import PAGES
from tests.support.server import PASSWORD

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 800}
USERNAME = "w" * 150
WITH_LONG_NAMES = f"""
from django.contrib.auth.models import User
from irp_site.dashboard.example import build_example
from decisions.accounts.access import create_token
from decisions.limits import NAME_CHARS
from decisions.models import Project

user = User.objects.create_superuser(
    "{USERNAME}", "m" * 60 + "@example.org", "{PASSWORD}", first_name="M" * 150
)
example = build_example(user)
Project.objects.filter(pk=example.pk).update(name="W" * NAME_CHARS, public=True)
Project.objects.filter(slug="acme").update(name="Studio booking for small teams")
create_token(user, name="Plugin", project=example)
"""
DETAILS = ["entries/1/", "entries/1/note/", "entries/1/correct/", "entries/1/review/"]
DETAILS += ["entries/1/comments/", "conflicts/1/", "documents/a.md", "revise-document/a.md"]


def test_long_names_widen_no_page(site, page):
    site.prepare().run("shell", "-v0", "-c", WITH_LONG_NAMES)
    server = site.serve(1)
    server.api("PUT", "/documents/a.md", {"text": "The trial lasts 9 days."}, "example")
    page.set_viewport_size(PHONE)
    page.goto(f"{server.url}/sign-in/")
    page.get_by_label("Username").fill(USERNAME)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.locator(".topbar").wait_for()

    own = [*(path for path in PAGES if "<" not in path and ".zip" not in path), *DETAILS, *FORMS]
    too_wide = []
    for path in [*(f"p/example/{path}" for path in own), *SITE_PAGES, "for-me/", "settings/"]:
        assert page.goto(f"{server.url}/{path}").ok, path
        page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
        if page.evaluate(OVERFLOW) > 0:
            too_wide.append(path)
    assert too_wide == []

    page.goto(f"{server.url}/p/acme/")
    is_whole = "n => n.scrollWidth <= n.clientWidth && n.scrollHeight <= n.clientHeight"
    assert page.locator(".topbar .brand span").evaluate(is_whole)
