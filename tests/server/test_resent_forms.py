"""A form that is sent twice writes once, and one that was changed is never dropped."""

import re
from datetime import timedelta
from pathlib import Path
from urllib.parse import urljoin

import pytest
from django.apps import apps
from django.db import transaction
from django.utils import timezone

from decisions.models import Receipt
from decisions.web import resends
from irp_site.dashboard.example import build_example
from tests.fuzz.test_forms import MORE, Forms
from tests.server.test_every_url import PAGES, filled

OLD, NEW = "The free trial lasts 14 days", "The free trial lasts 30 days"
NOTE = "/p/acme/entries/1/note/"


def row_counts():
    return {model: model.objects.count() for model in apps.get_models() if model is not Receipt}


def test_every_template_gives_its_forms_the_token():
    without = {
        path.name
        for path in (Path(__file__).parents[2] / "templates").rglob("*.html")
        for form in re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.S)
        if not re.search(r"csrf_token|web/form\.html|sweeps/fields", form)
    }
    assert without == {"stop_mail.html"}  # which needs no sign-in, and only sets a value


def test_every_form_writes_once(admin_user, admin_client):
    example, handled = build_example(admin_user), set()
    urls = [f"/p/example/{filled(page, example)}" for page in [*PAGES, *MORE]]
    for url in [*urls, "/", "/account/", "/people/", "/projects/new/"]:
        page = admin_client.get(url, follow=True)
        for form, fields, buttons in Forms("" if page.streaming else page.text).forms:
            target = urljoin(page.request["PATH_INFO"], form.get("action", ""))
            if form.get("method") != "post" or "sign-out" in target:
                continue
            assert fields["submission"][0], url
            for button in buttons or [{}]:
                if (target, *button) in handled:
                    continue
                values = {name: offered[0] for name, offered in fields.items()} | button
                with transaction.atomic():
                    first, counts = admin_client.post(target, values), row_counts()
                    second = admin_client.post(target, values)
                    assert row_counts() == counts, (target, button)
                    if first.status_code == 302:
                        assert second.get("Location") == first.url, (target, button)
                        handled.add((target, *button))
                    transaction.set_rollback(True)
    assert len(handled) > 20


@pytest.mark.parametrize(("action", "field"), [("note", "what"), ("review", "reason")])
def test_back_that_reloads_the_page_writes_once(api, web, action, field):
    api.decide(OLD)
    for seen, text in enumerate(["Checked", "Checked"]):
        sent = {field: text, "submission": f"load {seen}", "seen": seen}
        reply = web.post(f"/p/acme/entries/1/{action}/", sent, follow=True)
    assert api.project.entries.count() == 2
    assert "not done a second time" in reply.text
    web.post(f"/p/acme/entries/1/{action}/", sent | {field: "Checked twice"})
    assert api.project.entries.count() == 3


def test_the_same_words_count_later_or_from_a_colleague(api, web, member):
    api.decide(OLD)
    web.post(NOTE, {"what": "Checked", "submission": "a"})
    Receipt.objects.update(created_at=timezone.now() - timedelta(minutes=11))
    web.post(NOTE, {"what": "Checked", "submission": "b"})
    web.force_login(member(api.project, "contributor"))
    web.post(NOTE, {"what": "Checked", "submission": "b"})
    assert api.project.records.filter(type="note").count() == 3


def test_a_refused_form_can_be_sent_again(api, web):
    sent = {"what": "Checked", "submission": "a"}
    assert web.post(NOTE, sent).status_code == 404
    api.decide(OLD)
    web.post(NOTE, sent)
    assert api.project.records.filter(type="note").count() == 1


def test_a_resend_waits_for_the_first_unless_that_died(api, web, rf, monkeypatch):
    api.decide(OLD)
    monkeypatch.setattr(resends, "_WAIT_SECONDS", 0.2)
    sent = {"what": "Checked", "submission": "a"}
    assert resends.FormReceipt(rf.post(NOTE, sent), api.user).claim() is None
    assert (web.post(NOTE, sent).status_code, api.project.entries.count()) == (503, 1)
    Receipt.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    assert (web.post(NOTE, sent).status_code, api.project.entries.count()) == (302, 2)


@pytest.mark.parametrize("token", ["first", "reloaded"])
@pytest.mark.parametrize(
    ("before", "after", "in_force"),
    [
        ("", "withdraw", [NEW]),
        ("confirmed", "withdraw", [NEW]),
        ("withdraw", "false_positive", [NEW, OLD]),
    ],
)
def test_a_changed_verdict_is_applied(api, web, token, before, after, in_force):
    api.decide(OLD)
    sent = {"what": NEW, "record": "decision"}
    web.post("/p/acme/propose/", sent | {"outcome-1": before, "submission": "first"})
    reply = web.post(
        "/p/acme/propose/", sent | {"outcome-1": after, "submission": token}, follow=True
    )
    assert "Your verdict on CONFLICT-001 is now" in reply.text
    assert api.project.conflicts.get().judgments.last().outcome == after
    assert sorted(api.window()) == sorted(in_force)


def test_a_changed_verdict_on_a_conflicts_page_is_not_dropped_silently(api, web):
    api.decide(OLD), api.decide(NEW)
    sent = {"seen": 0, "submission": "a"}
    for outcome, status in (("confirmed", 302), ("confirmed", 302), ("false_positive", 409)):
        assert web.post("/p/acme/conflicts/1/", sent | {"outcome": outcome}).status_code == status
