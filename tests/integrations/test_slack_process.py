"""Slack's listener under a real `serve`."""

import os
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support.server import wait_until
from tests.support.slack_stand_in import APP_TOKEN, BOT_TOKEN, PROXY_VARIABLES, SlackStandIn
from tests.support.web import Browser, job_worker_of

pytestmark = pytest.mark.slow
PAGE, FORMS = "/p/acme/integrations/", "/p/acme/integrations/slack/"
_IMPORT_EVERYTHING = """
import sys
import irp_site.urls, irp_site.management.commands.worker
print([name for name in sys.modules if name.startswith(("slack_bolt", "slack_sdk"))])
"""


def children_of(pid):
    found = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, (thread / "children").read_text().split())
    return found


def has_ended(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return not Path(f"/proc/{pid}/cmdline").read_text()
    return True


@pytest.mark.no_repeat
def test_a_site_without_slack_does_not_import_its_sdk(site):
    assert site.run("shell", "-v0", "-c", _IMPORT_EVERYTHING).strip() == "[]"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_listener_follows_the_tokens_and_is_restarted_but_never_orphaned(site):
    for name in PROXY_VARIABLES:
        site.env.pop(name, None)
    with closing(SlackStandIn()) as slack:
        server = site.prepare().serve(workers=1, IRP_SLACK_API_URL=slack.api_url)
        browser, worker = Browser(server).sign_in(), job_worker_of(server)

        def wait_for(status):
            wait_until(lambda: status in browser.send("GET", PAGE).text)

        assert children_of(worker) == []
        browser.post(FORMS, bot_token=BOT_TOKEN, app_token="xapp-mistyped")
        wait_for("Slack refused the app-level token (invalid_auth)")
        slack.is_down = True
        browser.post(FORMS, bot_token=BOT_TOKEN, app_token=APP_TOKEN)
        wait_for("Slack cannot be reached")
        assert server.api("POST", "/capture", {"what": "Bill monthly"})[0] == 201
        slack.is_down = False
        wait_for("Connected to Acme")

        [first] = children_of(worker)
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: not slack.sockets)
        wait_until(lambda: slack.sockets)
        slack.command("/decided")
        [reply] = wait_until(lambda: slack.sent("response_url"))
        assert f"{server.url}/account/slack/?key=" in reply["text"]

        [second] = children_of(worker)
        os.kill(server.process.pid, signal.SIGKILL)
        wait_until(lambda: has_ended(second), 20)
        assert "only-for-tests" not in server.output and "mistyped" not in server.output
