"""When the browser asks for the answer to a question, and when it does not."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.chat_stand_in import chat_server

pytestmark = pytest.mark.slow

QUESTION, ANSWER = "How long is the trial?", "It lasts 14 days."
REPLY = {"sentences": [{"text": ANSWER, "citations": [{"number": 1, "quote": "14 days"}]}]}


def test_only_a_submitted_question_is_answered_and_results_do_not_wait(site, page, sign_in):
    may_reply, posts = threading.Event(), []
    with chat_server(lambda request: may_reply.wait(20) and REPLY) as model:
        server = site.prepare().serve(workers=1, IRP_READER_URL=model.url, IRP_READER_MODEL="m")
        server.api("POST", "/capture", {"what": "The trial lasts 14 days"})
        assert server.api("PATCH", "/settings", {"check_method": "language_model"})[0] == 200
        sign_in(page, f"{server.url}/sign-in/")
        page.on("request", lambda each: each.url.endswith("/answer/") and posts.append(each))
        offer = page.get_by_role("button", name="Answer this question")

        page.goto(f"{server.url}/p/acme/decisions/?q=is+there+a+trial")
        expect(offer).to_be_visible()
        box = page.get_by_role("searchbox")
        box.fill(QUESTION)
        expect(page.locator("[data-question]")).to_have_attribute("data-question", QUESTION)
        assert posts == []

        box.press("Enter")
        expect(page.get_by_text("Reading the decisions")).to_be_visible()
        expect(page.locator(".row")).to_contain_text("14 days")
        with page.expect_response("**/decisions/?*"):
            page.locator("select[name=status]").select_option("in_force")
        may_reply.set()
        expect(page.get_by_text(ANSWER)).to_be_visible()
        assert len(posts) == 1

        page.get_by_role("link", name="[1]").click()
        page.wait_for_url("**/entries/1/")
        page.go_back()
        expect(page.get_by_text(ANSWER)).to_be_visible()

        page.goto(f"{server.url}/search/")
        box.fill(QUESTION)
        box.press("Enter")
        expect(page.get_by_text(ANSWER)).to_be_visible()
        assert len(model.requests) == 1
