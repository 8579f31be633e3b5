"""Setting Slack up, ties, /decided and previews, through Slack's SDK and the stand-in."""

import gzip
import json
import re
import time
from contextvars import copy_context
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.test import Client
from django.utils import timezone
from slack_sdk.errors import SlackApiError

from decisions.ml.client import _person
from irp_site.integrations.slack.app import HandlerPool, web_client
from irp_site.integrations.slack.blocks import plain
from irp_site.integrations.slack.identity import user_for
from irp_site.integrations.slack.views import manifest
from irp_site.models import SlackChannel, SlackConnection
from irp_site.server.logs import without_secrets
from tests.support.factories import ProjectFactory
from tests.support.slack_stand_in import APP_TOKEN, BOT_TOKEN, CHANNEL, SITE, TEAM, USER

PAGE, FORMS = "/p/acme/integrations/", "/p/acme/integrations/slack/"
TOKENS = {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN}


@pytest.fixture
def tied(slack, owner, project):
    slack.tie(owner, project)
    return slack


def decided(slack, text="", **where):
    assert slack.command("/decided", text, **where) == {}
    reply = slack.sent("response_url")[-1]
    assert reply["response_type"] == "ephemeral"
    return json.dumps(reply, ensure_ascii=False)


def link_in(reply):
    return re.search(f'{SITE}([^"]+)', reply)[1]


def signed_in_as(user):
    browser = Client()
    browser.force_login(user)
    return browser


def share(slack, *paths, site=SITE, event_id=None, **fields):
    links = [{"url": site + path} for path in paths]
    event = {"type": "link_shared", "channel": CHANNEL, "user": USER, "message_ts": "1.2"}
    slack.event(event | {"links": links} | fields, event_id)
    return [call["unfurls"] for call in slack.sent("chat.unfurl")]


def test_a_site_admin_gets_a_manifest_and_enters_the_tokens(admin_client, project):
    section = BeautifulSoup(admin_client.get(PAGE).text, "html.parser").select_one("#slack")
    features = json.loads(section.pre.text)["features"]
    assert [each["command"] for each in features["slash_commands"]] == ["/decide", "/decided"]
    assert features["shortcuts"][0]["callback_id"] == "record_decision"
    page = admin_client.post(FORMS, TOKENS, follow=True).text
    assert "Not connected" in page and "only-for-tests" not in page
    SlackConnection.objects.update(team_name="Acme", reported_at=timezone.now())
    assert "Connected to Acme" in admin_client.get(PAGE).text
    SlackConnection.objects.update(reported_at=timezone.now() - timedelta(minutes=5))
    assert "Not connected" in admin_client.get(PAGE).text
    admin_client.post(FORMS, {"disconnect": "1"})
    assert web_client() is None


def test_swapped_tokens_are_refused_and_not_shown(admin_client, project):
    page = admin_client.post(FORMS, {"bot_token": APP_TOKEN, "app_token": BOT_TOKEN}).text
    assert "starts with xoxb-" in page and "only-for-tests" not in page
    assert not SlackConnection.objects.exists()


def test_a_projects_admin_cannot_change_the_connection(slack, web):
    assert 'name="bot_token"' not in web.get(PAGE).text
    assert {web.post(FORMS, data).status_code for data in (TOKENS, {"disconnect": "1"})} == {403}


@pytest.mark.parametrize(
    ("address", "domains"),
    [
        (f"{SITE}/ledger", ["irp.example.org"]),
        ("http://localhost", None),
        ("http://10.0.0.1", None),
    ],
)
def test_the_manifest_asks_for_previews_only_on_a_domain(address, domains):
    assert manifest(address)["features"].get("unfurl_domains") == domains


def test_tokens_stay_out_of_backups_and_logs(tied, command, tmp_path):
    command("backup", tmp_path / "backup")
    content = gzip.decompress((tmp_path / "backup").read_bytes()).decode()
    assert USER in content and CHANNEL in content and "only-for-tests" not in content
    assert without_secrets(f"{BOT_TOKEN} {APP_TOKEN}") == "[hidden] [hidden]"


def test_a_site_with_channels_but_no_tokens_says_what_to_do(tied, web, admin_client):
    assert "has no tokens" not in web.get(PAGE).text
    SlackConnection.objects.all().delete()  # as a restore leaves it
    assert "Ask a site admin to enter them again" in web.get(PAGE).text
    section = BeautifulSoup(admin_client.get(PAGE).text, "html.parser").select_one("#slack")
    assert "Enter them again" in section.text and "Not set up" not in section.text
    assert section.select_one("details[open] [name=bot_token]")


def test_a_person_and_a_channel_are_tied_by_links_and_untied(slack, web, owner, project):
    link = link_in(decided(slack))
    assert Client().post(link).url.startswith("/sign-in/")
    assert "Are you Ada (@ada) in Slack?" in web.get(link).text
    assert user_for(TEAM, USER) is None
    web.post(link)
    assert user_for(TEAM, USER) == owner
    assert user_for("T0OTHER", USER) is None
    assert "linked already" in web.get(link, follow=True).text

    link = link_in(decided(slack))
    assert f'<option value="{project.pk}" selected>' in web.get(link).text
    assert "#product is tied to Acme" in web.post(link, {"project": project.pk}, follow=True).text
    assert "No decision in force" in decided(slack)

    web.post(FORMS, {"untie": SlackChannel.objects.get().pk})
    assert "not tied to a project" in decided(slack)
    web.post("/account/slack/", {"untie": owner.slack_identities.get().pk})
    assert "link your account" in decided(slack)


def test_an_account_link_works_for_one_account_and_expires(
    slack, web, owner, project, member, monkeypatch
):
    link = link_in(decided(slack))
    assert web.post(link[:-2]).status_code == 404
    assert web.get(link.replace("account/slack", "slack/channel")).status_code == 404
    web.post(link)
    other = signed_in_as(member(project, "viewer"))
    assert other.post(link).status_code == 409
    other.post("/account/slack/", {"untie": owner.slack_identities.get().pk})
    assert user_for(TEAM, USER) == owner
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert web.get(link).status_code == 404


def test_only_its_admin_ties_a_channel_to_a_project(slack, web, owner, project, member):
    slack.tie(owner)
    link, other = link_in(decided(slack)), ProjectFactory()
    contributor = signed_in_as(member(project, "contributor"))
    assert contributor.post(link, {"project": project.pk}).status_code == 403
    web.post(link, {"project": other.pk})
    assert not SlackChannel.objects.exists()
    web.post(link, {"project": project.pk})
    page = signed_in_as(member(other, "admin")).post(link, {"project": other.pk}).text
    assert "tied to another project" in page
    assert SlackChannel.objects.get().project == project


def test_pages_work_while_slack_is_down(slack, web, api, owner):
    link = link_in(decided(slack))
    slack.is_down = True
    api.ok("POST", "/capture", {"what": "Bill monthly"})
    assert web.get(PAGE).status_code == 200
    assert f"Are you member {USER} in Slack?" in web.get(link).text


def test_decided_lists_only_what_is_in_force(tied, api):
    api.ok("POST", "/capture", {"what": "Host on Heroku"})
    old = api.ok("GET", "/current.json")["active"][0]["id"]
    api.ok("POST", "/capture", {"what": "Run on our own servers", "supersedes": [old]})
    api.ok("POST", "/capture", {"what": "Pricing is per seat", "why": "Buyers expect it"})
    api.ok("POST", "/capture", {"what": "Pricing is per call", "type": "proposal"})
    reply = decided(tied, "pricing?")
    assert "1 decision in force" in reply and "per seat" in reply and "Buyers expect it" in reply
    assert f"{SITE}/p/acme/entries/3/" in reply
    reply = decided(tied, "Heroku")
    assert "own servers" in reply and "Host on Heroku" not in reply
    assert "at most" in decided(tied, "word " * 500)


def test_decided_is_for_active_members(tied, api, project, owner, member):
    api.ok("POST", "/capture", {"what": "Bill monthly"})
    tied.tie(member(project, None), slack_user="U0GUEST")
    assert "not a member" in decided(tied, user="U0GUEST")
    assert "direct message" in decided(tied, channel="D0ADA")
    owner.is_active = False
    owner.save()
    assert "switched off" in decided(tied)


def test_long_and_many_decisions_fit_and_ping_nobody(tied, load):
    text = "<!channel> <@U0BOB> @here " * 200
    line = {"type": "decision", "what": text, "why": text, "owner": text, "timestamp": "2026-01-02"}
    load(*(line | {"id": f"D-{n}", "what": f"{n} {text}"} for n in range(30)))
    assert "30 decisions in force" in decided(tied)
    assert "channel" in decided(tied, "<!channel> @here")
    assert len(share(tied, "/p/acme/entries/1/")) == 1
    assert tied.pings == []


def test_a_link_is_previewed_with_its_status_and_only_once(tied, api):
    api.ok("POST", "/capture", {"what": "Bill monthly"})
    old = api.ok("GET", "/current.json")["active"][0]["id"]
    api.ok("POST", "/capture", {"what": "Bill yearly", "supersedes": [old]})
    paths = ["/p/acme/entries/1/#history", "/p/acme/decisions/2", "/p/acme/entries/9/", "/nothing"]
    share(tied, *paths, event_id="Ev0REPEATED")
    [previews] = share(tied, *paths, event_id="Ev0REPEATED")
    replaced, current = map(json.dumps, previews.values())
    assert "Replaced: Bill monthly" in replaced and "Bill yearly" in replaced
    assert "Bill yearly" in current and "Replaced" not in current


def test_a_link_is_previewed_only_in_its_projects_channels(tied, api, owner, settings):
    api.ok("POST", "/capture", {"what": "Bill monthly"})
    other = ProjectFactory(slug="other")
    other.memberships.create(user=owner, role="admin")
    tied.tie(project=other, channel="C0OTHER")
    path = "/p/acme/entries/1/"
    for elsewhere in ("C0OTHER", "C0UNTIED", "COMPOSER"):
        assert share(tied, path, channel=elsewhere) == []
    assert share(tied, "/p/other/entries/1/") == []
    assert share(tied, path, user="U0GUEST") == []
    assert share(tied, path, site=f"{SITE}.invalid") == []
    settings.BASE_URL, settings.FORCE_SCRIPT_NAME = f"{SITE}/ledger", "/ledger"
    assert f"<{SITE}/ledger{path}|" in json.dumps(share(tied, f"/ledger{path}"))


def test_a_failure_is_logged_and_told_to_the_asker_alone(tied, monkeypatch, caplog):
    def fail(*args, **kwargs):
        time.sleep(0.1)
        raise RuntimeError("internal detail")

    monkeypatch.setattr("irp_site.integrations.slack.reading.answer", fail)
    reply = decided(tied)
    assert "Something went wrong" in reply and "internal detail" not in reply
    assert "internal detail" in caplog.text


def test_a_handler_waits_for_the_models_no_longer_than_a_request():
    with HandlerPool() as handlers:  # called as Bolt calls it
        assert handlers.submit(copy_context().run, _person.get).result() is not None


def test_the_client_waits_after_a_429(slack):
    for text in ("one", "two"):
        web_client().chat_postMessage(channel=CHANNEL, text=text)
    assert [call["text"] for call in slack.sent("chat.postMessage")] == ["one", "two"]


def test_the_stand_in_refuses_what_slack_would(slack):
    client, section = web_client(), {"type": "section", "text": plain("a")}
    for blocks in ([section] * 51, [section | {"text": plain("a" * 3001, 4000)}]):
        with pytest.raises(SlackApiError, match="invalid_blocks"):
            client.chat_update(channel=CHANNEL, ts="1.2", text="<!here>", blocks=blocks)
    with pytest.raises(SlackApiError, match="invalid_trigger_id"):
        client.views_open(trigger_id="1", view={"type": "modal", "title": plain("a")})
    assert (len(slack.violations), slack.pings) == (2, ["<!here>"] * 2)
    slack.violations.clear()
