"""The panel's two answers, on a site with the real models."""

from itertools import pairwise
from urllib.parse import parse_qsl, urlencode

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

FEE = "We do not charge guests a booking fee"
PARAPHRASE = "Add a €2.50 service charge to each reservation"
LONGER_TRIAL = "The free trial lasts 30 days"
NEAR_TRIAL = "Advertise the free trial on the radio"
LOADING = 60_000


@pytest.fixture
def server(models, shared_site, page, sign_in):
    """The project acme starts as `ranked`, like one that is older than the models."""
    if not shared_site.servers:
        shared_site.serve(workers=1, IRP_MODELS_DIR=str(models))
    server = shared_site.servers[0].renew_project()
    assert server.api("PATCH", "/settings", {"check_method": "ranked"})[0] == 200
    for what in (FEE, "The free trial lasts 14 days", "Invoices are due in 30 days"):
        server.api("POST", "/capture", {"what": what})
    sign_in(page, f"{server.url}/sign-in/")
    return server


@pytest.fixture
def what(server, page):
    assert server.api("PATCH", "/settings", {"check_method": "meaning"})[0] == 200
    page.goto(f"{server.url}/p/acme/propose/")
    return page.get_by_label("What is decided?")


class HeldAnswers:
    """Holds back the model's answers, so that a test can act while it reads."""

    def __init__(self, page):
        self.page, self.routes = page, []
        page.route("**/propose/", self._hold)

    def _hold(self, route):
        if "answer=full" in (route.request.post_data or ""):
            self.routes.append(route)
        else:
            route.fallback()

    def next(self):
        expect(self.page.get_by_text("The model is reading")).to_be_visible()
        for _ in range(200):
            if self.routes:
                return self.routes.pop(0)
            self.page.wait_for_timeout(50)
        raise AssertionError("the page did not ask the model")

    def release(self, **instead):
        """With other text in `instead`, the answer differs from the rules' whatever the weights."""
        route = self.next()
        body = urlencode(dict(parse_qsl(route.request.post_data)) | instead)
        route.fulfill(response=route.fetch(post_data=body, timeout=LOADING))
        expect(self.page.get_by_text("by rules and the model")).to_be_visible()


@pytest.fixture
def held(page, what):
    return HeldAnswers(page)


def test_an_admin_turns_it_on_and_a_paraphrase_warns_while_typing(server, page):
    page.goto(f"{server.url}/p/acme/settings/")
    page.get_by_role("button", name="Check by meaning").click()
    expect(page.get_by_label("Method")).to_have_value("meaning")
    expect(page.get_by_role("button", name="Check by meaning")).to_have_count(0)
    page.goto(f"{server.url}/p/acme/propose/")
    page.get_by_label("What is decided?").press_sequentially(PARAPHRASE)
    card = page.locator("#check:not([aria-busy]) .warning-card", has_text=FEE)
    expect(card).to_contain_text("Raised by the model", timeout=LOADING)
    expect(page.get_by_text("Only wording is compared")).to_have_count(0)
    page.get_by_role("button", name="Record decision").click()
    page.locator(".notice", has_text="Recorded as ").wait_for()
    page.goto(f"{server.url}/p/acme/conflicts/1/")
    page.get_by_text("How it was found").click()
    expect(page.get_by_text("Raised by the model")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 390])
def test_a_withdrawn_warning_keeps_its_place_verdict_and_focus(page, what, held, width):
    page.set_viewport_size({"width": width, "height": 800})
    what.fill(LONGER_TRIAL)
    card = page.locator(".warning-card").first
    card.get_by_text("Why did this match?").click()
    card.get_by_text("More", exact=True).click()
    verdict = card.get_by_label("A real conflict")
    verdict.check()
    expect(card.get_by_text("Withdrawn")).to_be_hidden()
    place = verdict.bounding_box()
    held.release(what=NEAR_TRIAL)
    expect(card.get_by_text("Withdrawn")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("Nothing flagged")
    assert verdict.bounding_box() == pytest.approx(place, abs=1)
    expect(verdict).to_be_checked()
    expect(verdict).to_be_focused()
    expect(card.locator(".why")).to_have_attribute("open", "")


@pytest.mark.parametrize("width", [1280, 390])
def test_a_new_warning_does_not_move_the_row_under_the_pointer(page, what, held, width):
    page.set_viewport_size({"width": width, "height": 800})
    what.fill(NEAR_TRIAL)
    tick = page.get_by_label("This conflicts: The free trial")
    tick.check()
    place = tick.bounding_box()
    held.release(what=LONGER_TRIAL)
    assert tick.bounding_box() == pytest.approx(place, abs=1)
    expect(page.get_by_text("Now flagged").first).to_be_visible()
    verdict = page.locator(".warning-card").first.get_by_label("A real conflict")
    expect(verdict).to_be_checked()
    tick.uncheck()
    expect(verdict).not_to_be_checked()
    page.locator(".warning-card").first.get_by_label("Keep #2").check()
    expect(tick).to_be_hidden()
    expect(page.locator(".submit button:visible")).to_have_text(["Save mine as rejected"])


def test_a_withdrawn_warning_asks_for_no_verdict(page, what, held):
    what.fill(LONGER_TRIAL)
    expect(page.get_by_label("Keep mine").first).to_be_visible()
    held.release(what=NEAR_TRIAL)
    expect(page.get_by_text("no longer flagged")).to_contain_text("#2 “The free trial")
    expect(page.locator(".warning-card")).to_have_count(0)
    expect(page.get_by_label("This conflicts: The free trial")).to_be_visible()


def test_on_a_phone_the_models_warning_is_under_its_banner(server, page, what, new_context):
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    page = new_context(storage_state=page.context.storage_state(), **phone).new_page()
    page.goto(f"{server.url}/p/acme/propose/")
    what = page.get_by_label("What is decided?")
    what.fill(PARAPHRASE)
    place = what.bounding_box()
    card = page.locator(".warning-card", has_text=FEE)
    expect(card).to_contain_text("Raised by the model", timeout=LOADING)
    assert what.bounding_box() == pytest.approx(place, abs=1)
    boxes = [each.bounding_box() for each in (what, page.locator(".banner"), card)]
    for above, below in pairwise(boxes):
        assert 0 <= below["y"] - above["y"] - above["height"] < 20
    card.get_by_label("Keep mine").tap()
    expect(card.get_by_text("it replaces #1")).to_be_visible()


def test_a_new_warning_does_not_move_the_record_button_on_a_narrow_page(page, what, held):
    page.set_viewport_size({"width": 390, "height": 700})
    what.fill(NEAR_TRIAL)
    expect(page.get_by_text("The model is reading")).to_be_visible()
    button = page.get_by_role("button", name="Record decision")
    button.hover()
    place = button.bounding_box()
    held.release(what=LONGER_TRIAL)
    assert button.bounding_box() == pytest.approx(place, abs=1)


def test_a_verdict_on_the_models_warning_outlasts_a_recheck(page, what, held):
    what.fill(NEAR_TRIAL)
    held.release(what=LONGER_TRIAL)
    verdict = page.locator(".warning-card").first.get_by_label("Keep mine")
    verdict.check()
    page.get_by_label("Domain").fill("Sales")
    expect(page.get_by_text("The model is reading")).to_be_visible()
    expect(verdict).to_be_checked()
    held.release(what=LONGER_TRIAL)
    expect(verdict).to_be_checked()


def test_typing_drops_the_models_work_on_the_old_text(page, what, held):
    what.fill(LONGER_TRIAL)
    stale = held.next()
    with page.expect_event("requestfailed") as dropped:
        what.fill("Paint the office")
    assert dropped.value == stale.request
    held.release()
    expect(page.locator(".warning-card")).to_have_count(0)


def test_a_model_that_fails_leaves_the_rules_answer_and_says_so(page, what, held):
    what.fill(LONGER_TRIAL)
    held.next().fulfill(status=500)
    expect(page.get_by_text("The model did not answer")).to_be_visible()
    expect(page.get_by_text("The model is reading")).to_be_hidden()
    expect(page.locator(".warning-card").first).to_be_visible()
    page.get_by_role("button", name="Try again").click()
    held.release()


def test_without_javascript_the_form_gives_the_full_answer(server, what, new_context, sign_in):
    page = new_context(java_script_enabled=False).new_page()
    sign_in(page, f"{server.url}/p/acme/propose/")
    page.get_by_label("What is decided?").fill(PARAPHRASE)
    page.get_by_role("button", name="Check for conflicts").click(timeout=LOADING)
    expect(page.locator(".warning-card", has_text=FEE)).to_contain_text("Raised by the model")


def test_the_model_adds_a_rejected_proposal_in_other_words(server, page, what):
    proposal = {"type": "proposal", "what": "Put a €2 handling charge on every reservation"}
    id = server.api("POST", "/capture", proposal)[1]["id"]
    server.api("POST", "/capture", {"type": "note", "what": "Guests hated it", "rejects": id})
    what.fill("Guests pay an extra service fee for each booking")
    expect(page.get_by_text("because: “Guests hated it”")).to_be_visible(timeout=LOADING)
    expect(page.get_by_role("link", name=proposal["what"])).to_have_count(1)
