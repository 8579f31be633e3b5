import pytest
from playwright.sync_api import expect

from tests.support.chat_stand_in import chat_server
from tests.sweeps.test_language_model_sections import DECIDED, PRD, REASON, finds_the_uk

pytestmark = pytest.mark.slow


def reply(request):
    return finds_the_uk(request) if request.purpose == "document" else {"findings": []}


def test_a_document_is_read_and_a_backtest_waits_for_approval(site, page, sign_in):
    with chat_server(reply) as model:
        reader = {"IRP_READER_URL": model.url, "IRP_READER_MODEL": "m", "IRP_READER_PAIRS": "0"}
        server = site.prepare().serve(workers=1, **reader)
        for what in (DECIDED, "The free trial lasts 14 days.", "Invoices go out monthly"):
            server.api("POST", "/capture", {"what": what})
        server.api("PATCH", "/settings", {"check_method": "language_model"})
        sign_in(page, f"{server.url}/sign-in/")

        page.goto(f"{server.url}/p/acme/tuning/backtest/")
        approve = page.get_by_role("button", name="Make 2 calls")
        expect(approve).to_be_visible()
        assert model.requests == []
        approve.click()
        expect(page.get_by_text("Replacements caught")).to_be_visible()
        assert len(model.requests) == 2

        page.goto(f"{server.url}/p/acme/check-document/")
        page.get_by_label("Or paste the text").fill(PRD)
        page.get_by_role("button", name="Check it").click()
        expect(page.get_by_text(REASON)).to_be_visible()
        page.get_by_role("button", name="Keep this document").click()
        expect(page.get_by_role("note").get_by_title("CONFLICT-002")).to_be_visible()
        assert len(model.requests) == 4
