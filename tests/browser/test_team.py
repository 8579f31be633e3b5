"""Three people, each in a browser of their own, with a real mail server and webhook receiver."""

import re

import pytest
import standardwebhooks
from playwright.sync_api import expect

from tests.support.receiver import Receiver
from tests.support.server import PASSWORD, Site, wait_until

pytestmark = pytest.mark.slow

WHAT = "The free trial lasts 30 days"
OBJECTION = "Support cannot carry longer trials"
ANSWER = "we hire two more agents in May."
ADMIN, DANA, OMAR = (f"{name}@example.org" for name in ("admin", "dana", "omar"))
EVENTS = [
    *("proposal.recorded", "proposal.objected", "proposal.approved", "proposal.approved"),
    *("decision.recorded", "proposal.accepted"),
]
PATIENCE_MS = 60_000


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def new_page(new_context):
    """Someone else's browser. A script error in it fails the test."""
    faults = []

    def open():
        page = new_context().new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        return page

    yield open
    assert faults == []


def press(page, name, role="button"):
    """Returns once the next page has loaded, scripts and all, even if a script asked for it."""
    with page.expect_event("load"):
        page.get_by_role(role, name=name, exact=True).click()


def link_in(mail):
    return re.search(r"http://\S+", mail.get_content())[0]


def join(admin, page, smtp, address, full_name, role):
    press(admin, "Invite people", "link")
    admin.get_by_label("E-mail addresses").fill(address)
    admin.get_by_label("Role", exact=True).select_option(role)
    press(admin, "Invite")
    press(admin, "Back to members", "link")
    page.goto(link_in(smtp.wait_for(address, "invited you")))
    page.get_by_label("Username").fill(address.partition("@")[0])
    page.get_by_label("Full name").fill(full_name)
    expect(page.get_by_label("E-mail address")).to_have_value(address)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    press(page, "Create my account and join")


def answer(page, verdict, comment):
    if verdict == "Approve":
        page.locator(".entry-actions").get_by_text("More").click()
    press(page, "Approve with a reason…" if verdict == "Approve" else "Object…", "link")
    page.get_by_label("Your reason").fill(comment)
    press(page, verdict)


def assert_shows_its_whole_story(decision):
    expect(decision.get_by_role("heading", level=1)).to_have_text(WHAT)
    expect(decision.locator(".properties .badge")).to_have_text("In force")
    expect(decision.locator("#sign-off-heading")).to_have_text("Sign-off: 2 of 2 approved")
    answers = decision.locator(".history > li", has_text=re.compile("(Approved|Objected to) by"))
    expect(answers).to_contain_text(["Objected to by Dana", "Approved by Omar", "Approved by Dana"])
    expect(answers.first).to_contain_text(OBJECTION)
    expect(decision.locator(".said")).to_have_text([f"@dana {ANSWER}", "That settles it."])


def for_me(page, server):
    page.goto(f"{server.url}/for-me/")
    return page.locator("main .title").all_text_contents()


def test_three_people_settle_a_proposal_and_a_backup_keeps_it(
    site, page, new_page, sign_in, smtp, receiver, tmp_path
):
    outside = smtp.env | {"IRP_WEBHOOK_HOSTS": "127.0.0.1"}
    site.env.update(outside)
    server = site.prepare().serve(workers=1)
    project = f"{server.url}/p/acme"
    admin, dana, omar = page, new_page(), new_page()
    admin.set_default_timeout(PATIENCE_MS)
    sign_in(admin, f"{server.url}/sign-in/")
    server.api("POST", "/capture", {"what": "Invoices go out monthly", "domain": "Pricing"})

    # Only members are told things, and a project made by the command has none.
    admin.goto(f"{project}/members/invite/")
    admin.get_by_label("Who can use it?").select_option("one")
    admin.get_by_label("They join as").select_option("admin")
    press(admin, "Make an invitation link")
    admin.goto(admin.locator(".copy pre").inner_text())
    press(admin, "Join as admin")
    admin.goto(f"{project}/members/")
    join(admin, dana, smtp, DANA, "Dana Reyes", "contributor")
    join(admin, omar, smtp, OMAR, "Omar Haddad", "viewer")
    press(admin, "Match names", "link")
    aliases = admin.url
    admin.get_by_label("The name, as written").fill("D. Reyes")
    admin.get_by_label("Means").select_option(label="Dana Reyes (dana)")
    press(admin, "Match the name")
    press(omar, "For me", "link")
    with omar.expect_event("load"):
        omar.locator("#main").get_by_role("link", name="acme", exact=True).click()
    following = omar.url
    omar.get_by_label("Pricing").check()
    press(omar, "Save")
    admin.goto(f"{project}/webhooks/")
    admin.get_by_label("Address").fill(receiver.url)
    admin.get_by_label("Send as").select_option("json")
    press(admin, "Add webhook")
    signer = standardwebhooks.Webhook(admin.locator(".copy pre").inner_text())

    press(admin, "New decision", "link")
    admin.get_by_label("What is decided?").fill(WHAT)
    admin.get_by_label("Domain").fill("Pricing")
    admin.get_by_text("Who approves").click()
    for name in ("Dana Reyes", "Omar Haddad"):
        admin.get_by_role("checkbox", name=name).check()
    press(admin, "Ask for approval")
    expect(admin.locator("#sign-off-heading")).to_have_text("Sign-off: 0 of 2 approved")

    dana.goto(link_in(smtp.wait_for(DANA, "Your approval is wanted")))
    expect(dana.locator(".to-for-me")).to_have_text("For me 1")
    answer(dana, "Object", OBJECTION)
    expect(dana.locator(".to-for-me")).to_have_text("For me")

    admin.goto(link_in(smtp.wait_for(ADMIN, "objects to")))
    expect(admin.locator("#sign-off")).to_contain_text(OBJECTION)
    expect(admin.get_by_role("link", name="Accept…")).to_have_count(0)
    box = admin.get_by_label("Add a comment")
    box.press_sequentially("@rey")
    suggested = admin.get_by_role("listbox", name="Members").get_by_role("option")
    expect(suggested).to_have_text(["Dana Reyes (@dana)"])
    suggested.click()
    admin.keyboard.type(ANSWER)
    press(admin, "Comment")
    expect(admin.locator(".mention")).to_contain_text("dana")

    dana.goto(link_in(smtp.wait_for(DANA, "mentioned you")))
    dana.reload()  # the link differs from her open page only after the #
    dana.get_by_label("Add a comment").fill("That settles it.")
    press(dana, "Comment")
    smtp.wait_for(ADMIN, "That settles it.")

    omar.goto(link_in(smtp.wait_for(OMAR, "Your approval is wanted")))
    answer(omar, "Approve", "Good for sales")
    expect(omar.locator("#sign-off-heading")).to_have_text("Sign-off: 1 of 2 approved")
    assert len(server.api("GET", "/current.json")[1]["active"]) == 1
    dana.reload()
    expect(dana.get_by_text("Yours is the last yes")).to_be_visible()
    answer(dana, "Approve", "With more agents, yes")

    admin.goto(link_in(smtp.wait_for(ADMIN, "accepted your proposal")))
    decision = admin.url
    assert_shows_its_whole_story(admin)
    assert link_in(smtp.wait_for(OMAR, "in Pricing")).endswith(decision.removeprefix(server.url))
    wait_until(lambda: len(receiver.received) >= len(EVENTS))
    messages = [signer.verify(body, headers) for headers, body in receiver.received]
    assert [message["type"] for message in messages] == EVENTS
    recorded = messages[EVENTS.index("decision.recorded")]["data"]
    assert (recorded["url"], recorded["entry"]["confirmed_by"]) == (decision, "dana, omar")
    news = for_me(admin, server)
    assert any("accepted your proposal" in item for item in news)

    server.kill()  # first, so that no mail is on its way when they are counted
    site.run("backup", tmp_path / "site.backup")
    mailed = len(smtp.messages)
    receiver.received.clear()
    with Site(tmp_path / "restored") as restored:
        restored.env.update(outside)
        restored.token = site.token
        restored.run("restore", tmp_path / "site.backup")
        again = restored.serve(workers=1)
        admin, omar = new_page(), new_page()
        sign_in(admin, f"{again.url}/sign-in/")
        assert for_me(admin, again) == news
        admin.goto(aliases.replace(server.url, again.url))
        expect(admin.get_by_text("“D. Reyes” means Dana Reyes (dana)")).to_be_visible()
        omar.goto(following.replace(server.url, again.url))
        omar.get_by_label("Username").fill("omar")
        omar.get_by_label("Password").fill(PASSWORD)
        press(omar, "Sign in")
        expect(omar.get_by_label("Pricing")).to_be_checked()
        omar.goto(decision.replace(server.url, again.url))
        assert_shows_its_whole_story(omar)

        # Whatever the restore had queued would arrive before these two.
        omar.get_by_label("Add a comment").fill("@dana we have moved.")
        press(omar, "Comment")
        again.api("POST", "/capture", {"what": "Name the office plants"})
        smtp.wait_for(DANA, "we have moved.")
        assert all("we have moved." in mail.get_content() for mail in smtp.messages[mailed:])
        [(headers, body)] = wait_until(lambda: receiver.received)
        assert signer.verify(body, headers)["data"]["entry"]["what"] == "Name the office plants"
