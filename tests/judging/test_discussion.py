import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test import Client

from decisions.comments.threads import CommentReader
from decisions.models import Comment, Notification
from irp_site.backups.file import applied, backed_up_models
from irp_site.dashboard.example import build_example
from tests.support.api import Api
from tests.support.factories import MembershipFactory

PAGE, FORM = "/p/acme/entries/1/", "/p/acme/entries/1/comments/"
EARLIER, CLASHING = "The free trial lasts 14 days", "The free trial lasts 30 days"


@pytest.fixture
def person(project):
    def make(name, role="viewer"):
        user = MembershipFactory(project=project, role=role, user__username=name).user
        browser = Client()
        browser.force_login(user)
        browser.user = user
        return browser

    return make


def soup(reply):
    return BeautifulSoup(reply.text, "lxml")


def said(browser, url=PAGE):
    return [each.text for each in soup(browser.get(url)).select(".comment .said")]


def told(user):
    items = Notification.objects.filter(user=user, topic__startswith="comment:").order_by("pk")
    return [item.kind for item in items]


def test_a_thread_follows_a_proposal_through_a_revision_into_its_decision(api, person):
    first = api.decide("Bill monthly", type="proposal")
    person("ada").post(FORM, {"text": "Why monthly?"})
    second = api.decide("Bill each month", type="proposal", supersedes=[first])
    api.ok("POST", f"/decisions/{second}/comments", {"text": "Cash flow."})
    decision = api.decide("Bill each month", accepts=second)
    api.ok("POST", f"/decisions/{decision}/comments", {"text": "Done."})
    for id in (first, second, decision):
        texts = [each["text"] for each in api.get(f"/decisions/{id}/comments")["comments"]]
        assert texts == ["Why monthly?", "Cash flow.", "Done."]
    assert api.project.entries.count() == 3
    replacement = api.decide("Bill yearly", supersedes=[decision])
    assert api.get(f"/decisions/{replacement}/comments") == {"count": 0, "comments": []}


def test_the_public_sees_nothing_of_it(api, person, member):
    id = api.decide("Bill monthly")
    api.configure(public=True)
    before = Client().get(PAGE).text
    person("ada").post(FORM, {"text": "Between us"})
    assert Client().get(PAGE).text == before
    assert "ada" not in before.lower().split() and "discussion" not in before.lower()
    assert Client().get(f"{api.base}/decisions/{id}/comments").status_code == 401
    outsider = Api(api.project, member(None, None))
    assert outsider.send("GET", f"/decisions/{id}/comments").status_code == 403


def test_a_viewer_posts_by_token_unless_it_is_read_only(api, person):
    path, ada = f"/decisions/{api.decide('Bill monthly')}/comments", person("ada").user
    reader = Api(api.project, ada, scope="read")
    assert reader.send("POST", path, {"text": "Hello"}).status_code == 403
    for _ in range(2):
        reply = Api(api.project, ada).send("POST", path, {"text": "Hi"}, **{"Idempotency-Key": "k"})
        assert (reply.status_code, reply.json()["author"]) == (201, "ada")
    for text, status in ((" ", 400), ("a\0b", 400), (7, 400), ("a" * 10_001, 413)):
        assert api.send("POST", path, {"text": text}).status_code == status
    assert reader.get(path)["count"] == 1
    assert api.send("GET", "/decisions/nothing/comments").status_code == 404


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Ask @ada.", {"ada"}),
        ("@ADA.king, and (@ada)", {"ada.king", "ada"}),
        ("@bo@example.com?", {"bo@example.com"}),
        ("@Bo Lind knows", {"bo@example.com"}),
        ("@Bo, do you know?", {"bo@example.com"}),
        ("@adam, @ada.queen, me@ada, https://example.com/@ada", set()),
    ],
)
def test_mentions(text, names):
    members = [User(pk=1, username="ada"), User(pk=2, username="ada.king")]
    members.append(User(pk=3, username="bo@example.com", first_name="Bo", last_name="Lind"))
    reader = CommentReader(members)
    assert {user.username for user in reader.mentioned(text)} == names
    assert "".join(segment.text for segment in reader.segments(text)) == text


def test_addresses_are_links_and_all_else_is_text(api, web):
    api.decide("Bill monthly")
    text = "<b>See</b> *README.md* (https://example.com/a?b=1&c=2), www.example.org. javascript:x"
    web.post(FORM, {"text": text})
    [shown] = soup(web.get(PAGE)).select(".said")
    assert shown.text == text
    links = [tag.get("href") for tag in shown.find_all()]
    assert links == ["https://example.com/a?b=1&c=2", "http://www.example.org"]


def test_people_are_told_once_and_a_deleted_comment_takes_its_items(api, person):
    api.decide("Bill monthly", type="proposal")
    ada, bo, cy = person("ada"), person("bo"), person("cy")
    ada.post(FORM, {"text": "@bo @ada is this right?"})
    assert [told(each.user) for each in (api, ada, bo, cy)] == [["answered"], [], ["mentioned"], []]
    bo.post(FORM, {"text": "Secretly, no."})
    assert (told(ada.user), told(bo.user)) == (["answered"], [])
    reply = Comment.objects.last().pk
    bo.post(FORM, {"edit": reply, "text": "Yes, says @cy."})
    assert (told(ada.user), told(cy.user)) == (["answered"], ["mentioned"])
    assert not Notification.objects.filter(text__contains="Secretly").exists()
    bo.post(FORM, {"edit": reply, "delete": reply})
    assert [told(each.user) for each in (api, ada, cy)] == [["answered"], [], []]
    assert said(cy) == ["@bo @ada is this right?"]


def test_only_the_author_edits_or_deletes(api, web, person):
    api.decide("Bill monthly")
    person("ada").post(FORM, {"text": "Mine"})
    for action in ("edit", "delete"):
        reply = web.post(FORM, {action: Comment.objects.get().pk, "text": "Theirs"})
        assert reply.status_code == 403
    assert said(web) == ["Mine"]


def test_sending_again_posts_once_and_an_error_keeps_the_text(api, web):
    api.decide("Bill monthly")
    for submission, text in (("a", "One"), ("a", "One"), ("b", "One"), ("b", "Two"), ("a", "One")):
        assert web.post(FORM, {"submission": submission, "text": text}).status_code == 302
    assert said(web) == ["One", "Two"]
    long, own = "a" * 10_001, Comment.objects.first().pk
    for extra, text, status in (
        ({}, long, 413),
        ({"edit": own}, long, 413),
        ({"edit": 0}, "x", 404),
    ):
        reply = web.post(FORM, extra | {"text": text})
        [box] = soup(reply).select("textarea[aria-invalid]")
        assert (reply.status_code, box.text.strip()) == (status, text)


def test_a_conflict_has_its_own_thread(api, person):
    api.decide(EARLIER)
    api.decide(CLASHING, type="proposal")
    ada = person("ada")
    ada.post("/p/acme/conflicts/1/comments/", {"text": "Which?"})
    assert (said(ada, "/p/acme/conflicts/1/"), said(ada)) == (["Which?"], [])
    assert told(api.user) == ["answered"]


def ask(browser):
    typed = {"what": CLASHING, "why": "Longer is kinder", "submission": "s"}
    button = soup(browser.post("/p/acme/propose/", typed)).select_one("button[value^=ask-]")
    typed |= {button["name"]: button["value"], "outcome-1": "false_positive"}
    browser.post("/p/acme/propose/", typed, follow=True)
    return button.parent.text, browser.post("/p/acme/propose/", typed, follow=True)


def test_asking_the_owner_keeps_the_proposal_waiting(api, web, person):
    ada = person("ada")
    api.decide(EARLIER, owner="ada")
    offer, reply = ask(web)
    assert "asks ada" in offer and "ada has been asked" in reply.text
    assert api.project.records.waiting().count() == 1
    assert api.project.conflicts.get().status == "open"
    [question] = said(ada, "/p/acme/entries/2/")
    assert question.startswith("@ada ") and EARLIER in question
    assert told(ada.user) == ["asked"]


def test_an_entry_that_no_member_recorded_is_said_to_have_no_owner(api, web, monkeypatch):
    monkeypatch.setattr("conflicts.proposals.check_panel.responsible_for", lambda record: None)
    monkeypatch.setattr("conflicts.judging.comments.responsible_for", lambda record: None)
    api.decide(EARLIER)
    offer, reply = ask(web)
    assert "No owner is named" in offer and "is not a member" not in offer
    assert "No owner is named, so nobody was asked" in reply.text


def test_an_owner_who_is_no_member_is_said_to_be_none(api, web):
    api.decide(EARLIER, owner="Sales")
    offer, reply = ask(web)
    assert "Sales is not a member" in offer
    assert "Sales is not a member of this project, so nobody was asked" in reply.text
    assert api.project.records.waiting().count() == 1


def test_nobody_is_offered_to_ask_themselves(api, web):
    api.decide(EARLIER)
    page = soup(web.post("/p/acme/propose/", {"what": CLASHING}))
    assert page.select(".warning-card") and not page.select("button[value^=ask-]")


def test_backups_hold_comments(db):
    loader = MigrationLoader(connection)
    assert "decisions.comment" in backed_up_models(loader, applied(loader))


def test_the_example_shows_a_thread_that_followed_its_proposal(admin_user, admin_client):
    decisions = build_example(admin_user).records.in_force().readable()
    accepted = next(each for each in decisions if "by text message" in each.title)
    [comment] = said(admin_client, accepted.get_absolute_url())
    assert comment.startswith("Three studios asked")


def test_the_owners_answer_is_on_the_page_where_the_conflict_is_settled(api, web, person):
    ada = person("ada")
    api.decide(EARLIER, owner="ada")
    ask(web)
    ada.post("/p/acme/entries/2/comments/", {"text": "No, <b>keep</b> it"})
    earlier, newer = soup(web.get("/p/acme/conflicts/1/")).select(".side")
    assert "ada" in earlier.select_one(".meta").text
    assert "by ada: No, <b>keep</b> it" in newer.text
