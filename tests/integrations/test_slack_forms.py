"""Recording a decision and answering "For me" in Slack, through its SDK and a stand-in."""

import json
import time
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from conflicts.models import Conflict
from decisions.ledger.lookup import find
from decisions.ledger.sign_off import sign_off_of
from irp_site.integrations.slack import modals, recording, tasks
from irp_site.integrations.slack.threads import plain_text
from irp_site.models import DirectMessage, SlackIdentity
from tests.proposals.test_corrections import correct
from tests.proposals.test_sign_off import RIVAL, WHAT, name
from tests.support.api import Api
from tests.support.server import wait_until
from tests.support.slack_stand_in import CHANNEL, TEAM, USER


class Person:
    """A member at work in Slack. Each action returns what they then see."""

    def __init__(self, slack, user):
        self.slack, self.user = slack, user

    @property
    def form(self):
        return list(self.slack.views.values())[-1]

    def _send(self, type, **payload):
        sender = {"type": type, "team": {"id": TEAM, "domain": "acme"}, "user": {"id": USER}}
        return self.slack.send("interactive", sender | payload)

    def decide(self, text):
        self.slack.command("/decide", text)
        return self.form

    def shortcut(self, message):
        place = {"channel": {"id": CHANNEL}, "message": message}
        self._send("message_action", callback_id="record_decision", **place)
        return self.form

    def submit(self, form, **typed):
        self.ack = self._send("view_submission", view=filled(form, **typed))
        return self.ack if "errors" in self.ack else self.slack.views[form["id"]]

    def press(self, button, **place):
        self._send("block_actions", actions=[button | {"block_id": "any"}], **place)

    def answer(self, button):
        self.press(button, channel={"id": "D0ADA"}, message={"ts": "1.000001"})
        return self.form if button["action_id"] == "object" else self.slack.sent("chat.update")[-1]


@pytest.fixture
def me(slack, project, owner):
    slack.tie(owner, project)
    return Person(slack, owner)


@pytest.fixture
def colleague(project, member):
    return Api(project, member(project, "contributor"))


def value_of(element, typed):
    """What Slack reports for an input: what the person entered, or else what it was given."""
    if element["type"] == "plain_text_input":
        return {"value": element.get("initial_value") if typed is None else typed}
    if element["type"] == "datepicker":
        return {"selected_date": typed or element.get("initial_date")}
    options = {each["value"]: each for each in element["options"]}
    if element["type"] in ("checkboxes", "multi_static_select"):
        chosen = [options[each] for each in typed] if typed else element.get("initial_options", [])
        return {"selected_options": chosen}
    return {"selected_option": options[typed] if typed else element.get("initial_option")}


def inputs_of(view):
    return {each["block_id"]: each["element"] for each in view["blocks"] if each["type"] == "input"}


def filled(view, **typed):
    assert typed.keys() <= inputs_of(view).keys()
    values = {id: {id: value_of(each, typed.get(id))} for id, each in inputs_of(view).items()}
    return view | {"state": {"values": values}}


def words(value):
    return json.dumps(value, ensure_ascii=False)


def entries(project):
    return [record.fields for record in project.records.order_by("seq")]


def test_a_command_is_checked_and_then_recorded_once(project, me):
    form = me.decide(WHAT)
    assert "Nothing flagged" in words(form) and not entries(project)
    for _ in range(2):
        assert "Recorded as" in words(me.submit(form, why="Teams need time."))
    [entry] = entries(project)
    assert (entry["type"], entry["why"], entry["source"]) == (
        "decision",
        "Teams need time.",
        "slack",
    )
    assert entry["confirmed_by"] == me.user.username


def test_a_warning_is_shown_before_recording_and_its_verdict_is_applied(api, project, me):
    earlier = api.decide(RIVAL, domain="Pricing")
    form = me.submit(me.decide(""), what=WHAT, why="Teams need time.")
    assert RIVAL in words(form) and len(entries(project)) == 1
    assert inputs_of(form)["why"]["initial_value"] == "Teams need time."
    offered = [each["text"]["text"] for each in inputs_of(form)["outcome-1"]["options"]]
    assert {"Keep mine", "Make an exception", "Not a conflict"} < set(offered)
    assert "outcome-1" in me.submit(form, **{"outcome-1": "exception"})["errors"]
    for _ in range(2):
        assert "Recorded as" in words(me.submit(form, **{"outcome-1": "withdraw"}))
    assert (api.status(earlier), api.window()) == ("superseded", [WHAT])
    assert entries(project)[1]["domain"] == "Pricing"


def test_the_confirmation_says_when_a_conflict_is_left_open(api, me):
    assert "open conflict" not in words(me.submit(me.decide(RIVAL), why="Sales asked."))
    assert "It has 1 open conflict" in words(me.submit(me.decide(WHAT), why="Teams need time."))


def test_an_exception_takes_its_day(api, project, me):
    api.decide(RIVAL)
    day = project.today() + timedelta(days=9)
    verdict = {"outcome-1": "exception", "rationale-1": "A pilot", "day-1": day.isoformat()}
    assert "Recorded as" in words(me.submit(me.decide(WHAT), **verdict))
    assert Conflict.objects.get().is_settled and day.isoformat() in words(entries(project)[-1])


def test_a_conflict_that_arose_while_the_form_was_open_is_shown_first(api, project, me):
    form = me.decide(WHAT)
    api.decide(RIVAL)
    form = me.submit(form)
    assert "Nothing is recorded yet" in words(form) and len(entries(project)) == 1
    assert "Recorded as" in words(me.submit(form)) and Conflict.objects.count() == 1


def test_someone_elses_decision_needs_a_reason_or_its_owner_is_asked(project, me, colleague):
    colleague.decide(RIVAL)
    form = me.decide(WHAT)
    assert me.submit(form, **{"outcome-1": "withdraw"})["errors"].keys() == {"why"}
    assert "has been asked" in words(me.submit(form, **{"outcome-1": "ask"}))
    assert entries(project)[1]["type"] == "proposal"
    assert project.notifications.filter(user=colleague.user, kind="asked").exists()


@pytest.mark.parametrize("is_protected", [True, False])
def test_approvers_and_protected_domains_make_it_wait(api, project, me, colleague, is_protected):
    approvers = [colleague.user.username]
    if is_protected:
        api.ok("PUT", "/domains/Pricing", {"approvers": approvers})
        form = me.submit(me.decide(WHAT), domain="Pricing")
        assert "for approval" in words(form)
        me.submit(form)
    else:
        me.submit(me.decide(WHAT), approvers=approvers)
    waiting = project.records.get(type="proposal")
    assert [each.name for each in sign_off_of(waiting).missing] == approvers and not api.window()


def test_a_stranger_is_told_how_to_link_their_account(slack, project):
    slack.tie(project=project)
    slack.command("/decide", WHAT)
    assert "link your account" in slack.sent("response_url")[0]["text"] and not slack.views
    assert "link your account" in words(Person(slack, None).shortcut({"ts": "1.1", "text": WHAT}))


def test_a_role_is_checked_again_on_submission(project, me):
    form = me.decide(WHAT)
    project.memberships.filter(user=me.user).update(role="viewer")
    assert "contributor" in me.submit(form)["errors"]["what"] and not entries(project)


def test_slow_work_is_acknowledged_first_and_a_failure_keeps_the_form(me, monkeypatch):
    def fail_slowly(*arguments):
        time.sleep(0.3)
        raise OSError

    form = me.decide(WHAT)
    monkeypatch.setattr(modals, "SECONDS_BEFORE_INTERIM", 0.05)
    monkeypatch.setattr(recording, "submit", fail_slowly)
    final = me.submit(form)
    interim = me.ack["view"]
    assert "Still working" in words(interim) and "did not answer" in words(final)
    assert inputs_of(interim) == inputs_of(final) == inputs_of(form)


def test_many_warnings_and_long_texts_fit_slacks_limits(api, me):
    for days in range(1, 13):
        api.decide(f"The free trial lasts {days} days", why="Because. " * 2000, tags=["trial"])
    form = me.decide(WHAT)
    assert "possible conflicts" in words(form) and len(form["blocks"]) <= 100
    form = me.decide("word " * 900)
    assert "2000" in me.submit(form)["errors"]["what"].replace(",", "")


def test_a_thread_offers_its_drafts_with_the_messages_link(slack, project, me):
    first = {"ts": "1700000000.000100", "user": "U9", "text": "How long a trial? <!channel>"}
    reply = {"ts": "1700000001.000100", "user": "U9", "text": f"Decision: {WHAT} because Q&amp;A"}
    slack.threads[CHANNEL, first["ts"]] = [first, reply]
    form = me.shortcut(first | {"thread_ts": first["ts"]})
    assert inputs_of(form)["what"]["initial_value"] == "How long a trial? @channel"
    [offer] = [each["accessory"] for each in form["blocks"] if "accessory" in each]
    me.press(offer, view=filled(form))
    me.submit(me.form)
    [entry] = entries(project)
    assert entry["what"].startswith(WHAT) and "Q&A" in entry["why"]
    assert entry["timestamp"] == "2023-11-14" and "/p1700000000000100" in words(entry["context"])


def test_a_thread_that_cannot_be_read_leaves_the_message(me):
    form = me.shortcut({"ts": "1700000000.000100", "text": WHAT, "reply_count": 2})
    assert "did not let this app read" in words(form)
    assert inputs_of(form)["what"]["initial_value"] == WHAT


def test_people_are_named_by_account_and_never_by_full_name(slack, me):
    me.user.first_name = "Augusta King"
    me.user.save()
    first = {"ts": "1700000000.000100", "user": USER, "text": f"Decision: <@{USER}> sets prices"}
    slack.threads[CHANNEL, first["ts"]] = [first]
    form = me.shortcut(first | {"thread_ts": first["ts"]})
    assert inputs_of(form)["what"]["initial_value"] == f"Decision: @{me.user} sets prices"
    assert "Augusta" not in json.dumps([each for each in form["blocks"] if "accessory" in each])
    assert any("accessory" in each for each in form["blocks"])


def test_slacks_markup_is_written_out():
    text = "<@U1> &lt;3 <#C1|pricing> <https://example.com/?a=1&amp;b|the plan> &amp;lt;"
    expected = "@Ada <3 #pricing the plan (https://example.com/?a=1&b) &lt;"
    assert plain_text(text, {"U1": "Ada"}.get) == expected


@pytest.fixture
def deliver(run_jobs):
    def run():
        tasks.start_sending_direct_messages()
        run_jobs()

    return run


@pytest.fixture
def asked(api, me, colleague, deliver):
    """A proposal that waits for me, and the buttons of its message."""
    SlackIdentity.objects.update(wants_direct_messages=True)
    id = colleague.decide(WHAT, type="proposal", why="Ask <!channel> and <@U9>")
    name(colleague, id, api)
    deliver()
    return id, buttons_in(me.slack.sent("chat.postMessage")[0])


def buttons_in(message):
    rows = [each["elements"] for each in message["blocks"] if each["type"] == "actions"]
    return {each["action_id"]: each for row in rows for each in row}


def test_a_repeated_approval_records_once(api, project, me, asked):
    assert "It is in force as" in me.answer(asked[1]["approve"])["text"]
    assert "has been accepted" in me.answer(asked[1]["approve"])["text"]
    assert project.records.filter(type="approval").count() == 1 and api.window() == [WHAT]


def test_a_stale_button_shows_the_new_text(api, project, me, colleague, asked):
    correct(colleague, asked[0], what="The free trial lasts 60 days")
    message = me.answer(asked[1]["approve"])
    assert "has changed" in message["text"] and "60 days" in words(message) and not api.window()
    me.answer(buttons_in(message)["approve"])
    assert api.window() == ["The free trial lasts 60 days"]


def test_the_last_approver_sees_a_new_conflict_first(api, me, asked):
    api.decide(RIVAL)
    message = me.answer(asked[1]["approve"])
    assert RIVAL in words(message) and api.window() == [RIVAL]
    me.answer(buttons_in(message)["approve"])
    assert set(api.window()) == {RIVAL, WHAT}


def test_someone_who_has_left_learns_nothing_from_a_button(project, me, asked):
    project.memberships.filter(user=me.user).delete()
    message = me.answer(asked[1]["approve"])
    assert "not a member" in message["text"] and WHAT not in words(message)


def test_an_objection_keeps_its_comment_and_records_once(project, me, colleague, asked):
    form = me.answer(asked[1]["object"])
    correct(colleague, asked[0], what="The free trial lasts 60 days")
    form = me.submit(form, comment="Too long")
    assert "60 days" in words(form) and inputs_of(form)["comment"]["initial_value"] == "Too long"
    for _ in range(2):
        assert "objection is recorded" in words(me.submit(form))
    assert project.records.get(type="approval").fields["comment"] == "Too long"
    assert sign_off_of(find(project, asked[0])).objectors == [me.user.pk]


def test_messages_are_chosen_paced_and_ping_nobody(api, web, me, colleague, deliver):
    def ask(what):
        name(colleague, colleague.decide(what, type="proposal"), api)

    ask("Nobody chose to hear of this")
    assert "Send me direct messages" in web.get(reverse("slack_account")).text
    web.post(
        reverse("slack_account"), {"messages_for": SlackIdentity.objects.get().pk, "wanted": 1}
    )
    ask("Tell <!channel> and @here first"), ask("Invoices go out monthly")
    wait_until(lambda: deliver() or not DirectMessage.objects.exists())
    first, second = me.slack.sent("chat.postMessage")
    assert "first" in first["text"] and "Invoices" in second["text"]
    assert not me.slack.pings and not any(call.error for call in me.slack.calls)


def test_an_outage_keeps_messages_and_a_settled_one_is_dropped(slack, api, me, colleague, deliver):
    SlackIdentity.objects.update(wants_direct_messages=True)
    ids = [colleague.decide(what, type="proposal") for what in ("Ship weekly", "Bill monthly")]
    for id in ids:
        name(colleague, id, api)
    slack.is_down = True
    deliver()
    slack.is_down = False
    assert DirectMessage.objects.filter(due_at__gt=timezone.now()).count() == 2
    api.ok("POST", f"/decisions/{ids[0]}/approvals", {"verdict": "object"})
    DirectMessage.objects.update(due_at=timezone.now())
    SlackIdentity.objects.update(last_messaged_at=None)
    deliver()
    assert "Bill monthly" in slack.sent("chat.postMessage")[-1]["text"]
    assert not DirectMessage.objects.exists()
