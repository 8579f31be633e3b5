"""Choosing the language model, and the live check with it."""

import json
import threading

import pytest
from playwright.sync_api import expect

from tests.proposals.test_language_model_check import REACT, REASON, REGION, SVELTE, UK, finding
from tests.support.chat_stand_in import FAILURES, chat_server
from tests.support.server import wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("with_local_models", [False, True])
def test_choose_type_and_record(site, page, sign_in, request, with_local_models):
    env = {"IRP_MODELS_DIR": str(request.getfixturevalue("models"))} if with_local_models else {}
    may_answer = threading.Event()

    def reply(asked):
        may_answer.wait(30)
        if "Fridays" in asked.question:
            return FAILURES["prose"]
        return {"findings": [finding()] * (UK in asked.question)}

    with chat_server(reply) as model:
        server = site.prepare().serve(1, IRP_READER_URL=model.url, IRP_READER_MODEL="m", **env)
        for decision in (REGION, REACT):
            server.api("POST", "/capture", {"what": decision})
        sign_in(page, f"{server.url}/sign-in/")
        page.goto(f"{server.url}/p/acme/settings/")
        expect(page.locator("#what-is-sent")).to_contain_text("127.0.0.1")
        page.get_by_label("Method").select_option("language_model")
        page.get_by_role("button", name="Save settings").click()
        expect(page.get_by_text("Settings saved")).to_be_visible()

        page.goto(f"{server.url}/p/acme/propose/")
        what = page.get_by_label("What is decided?")
        what.fill(SVELTE)
        expect(page.locator(".warning-card")).to_contain_text(REACT)  # before the model answers
        expect(page.get_by_text("The language model is reading")).to_be_visible(timeout=60_000)
        what.blur()
        wait_until(lambda: model.requests)
        what.fill("Ship on Fridays")
        may_answer.set()
        expect(page.get_by_text("Only the local check ran")).to_be_visible()

        what.fill(UK[:-3])
        what.press_sequentially(UK[-3:], delay=400)  # each key gets a local answer
        expect(page.get_by_text(REASON)).to_be_visible()
        page.get_by_role("button", name="Record decision").click()
        page.wait_for_url("**/entries/3/")

    asked = [json.loads(each.question)["proposal"]["what"] for each in model.requests]
    assert asked == [SVELTE, "Ship on Fridays", UK]
    assert len(server.api("GET", "/conflicts")[1]["conflicts"]) == 1
