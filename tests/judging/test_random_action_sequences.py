"""Any sequence of acts by two people keeps every fact, and keeps the inbox true."""

import json
import re
from collections import Counter
from itertools import combinations, count

import pytest
from django.test import Client
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from irp.core.resolver import active_decisions
from irp.core.store import read_ledger

from conflicts.gate import gate
from conflicts.judging.effects import undo_of
from conflicts.judging.outcomes import OUTCOMES, REWORDINGS
from conflicts.models import Conflict
from conflicts.tuning.metrics import Metrics
from decisions.accounts.people import responsible_for
from decisions.ledger.identity import current_of
from decisions.ledger.integrity import verify
from irp_site.server.migrate import rebuild_project
from tests.ledger.test_derived_state import state
from tests.support.api import Api
from tests.support.factories import ProjectFactory

# Any two of these clash. No other text clashes with anything.
CLASHING = [f"The free trial lasts {days} days" for days in (14, 21, 30)]
FACTS = ("owner", "domain", "tags", "review_on", "confidence", "alternatives", "limits")
FACTS += ("context", "rests_on", "cost_centre")
LIVE, OUT = ("in_force", "proposed"), ("superseded", "retired")
FAR_OFF = "2999-01-01"
RESTORE_EVERY = 10  # entries at least, since a restore takes longer than all the other steps

UNDOABLE = (
    "withdraw",
    "abandon",
    "reconcile",
    "compromise",
    "retire",
    "replace",
    "import",
    "correct",
)

people, picks = st.integers(0, 1), st.integers(0, 11)
wordings = st.sampled_from([*CLASHING, "Invoices go out by post"])
types = st.sampled_from(["decision", "proposal"])
outcomes = st.sampled_from(["withdraw", "compromise", "reconcile", "abandon", *OUTCOMES])


class TwoPeople(RuleBasedStateMachine):
    """Each decision's `body` is a ticket, under which the model keeps what it should say."""

    def __init__(self, member, command, restored_whole, folder, done):
        super().__init__()
        self.command, self.folder, self.done = command, folder, done
        self.restored_whole, self.restored_at = restored_whole, 0
        self.project = ProjectFactory()
        self.apis = [Api(self.project, member(self.project, "contributor")) for _ in range(2)]
        self.numbers = count(1)
        self.facts, self.last_facts = {}, {}  # by ticket, and by id
        self.first_ticket = {}  # a reinstated decision has a new ticket, but is the same decision
        self.warned, self.verdicts = set(), {}
        self.ground = self.apis[0].decide("Serve small shops")

    def entries(self, *statuses):
        records = self.project.records.readable().filter(type__in=["decision", "proposal"])
        found = records.filter(seq__gt=1).not_undone().order_by("-seq")
        return list(found.filter(status__in=statuses) if statuses else found)

    def pick(self, n, *statuses):
        found = self.entries(*statuses)
        return found[n % len(found)] if found else None

    def send(self, act, who, path, body):
        """The answer, or None after a refusal, which must have changed nothing."""
        before = self.project.entries.count(), self.inbox()
        reply = self.apis[who].send("POST", path, body)
        if reply.status_code in (400, 409):
            assert (self.project.entries.count(), self.inbox()) == before
            return None
        assert reply.status_code in (200, 201), reply.content
        self.done[act] += 1
        answer = reply.json()
        for match in answer.get("check", {}).get("matches", []):
            if match["level"] == "conflict":
                self.note_warning(
                    (answer["seq"], answer["entry"]["what"]), (match["seq"], match["what"])
                )
        return answer

    def inbox(self):
        return list(self.project.conflicts.order_by("number").values())

    def new_ticket(self, facts, first=None):
        ticket = f"ticket{next(self.numbers)}"
        self.facts[ticket], self.first_ticket[ticket] = dict(facts), first or ticket
        return ticket

    def identity(self, record, what):
        return self.first_ticket[record.fields["body"]], what

    def note_warning(self, *sides):
        records = {record.seq: record for record in self.entries()}
        if all(seq in records for seq, _ in sides):
            self.warned.add(frozenset(self.identity(records[seq], what) for seq, what in sides))

    def record(self, act, who, what, **links):
        n = next(self.numbers)
        facts = {
            "owner": f"Owner {n}",
            "domain": "Pricing",
            "tags": [f"tag{n}"],
            "review_on": FAR_OFF,
            "confidence": "high",
            "alternatives": [f"Option{n}"],
            "limits": [f"Region{n}"],
            "context": {"meeting": n},
            "rests_on": [self.ground],
            "cost_centre": n,
        }
        body = {"what": what, "body": self.new_ticket(facts)} | facts | links
        assert self.send(act, who, "/capture", body)

    @initialize(type=types)
    def start_with_a_conflict(self, type):
        self.record("record", 0, CLASHING[0])
        self.record("record", 1, CLASHING[1], type=type)
        assert self.project.conflicts.count() == 1

    @rule(who=people, what=wordings, type=types, replaces=st.none() | picks)
    def decide_or_propose(self, who, what, type, replaces):
        old = replaces is not None and self.pick(replaces, "in_force")
        links = {"supersedes": old.id} if old else {}
        self.record("replace" if old else "record", who, what, type=type, **links)

    @rule(who=people, what=wordings, type=types, outcome=st.sampled_from(["withdraw", "abandon"]))
    def judge_in_the_form(self, who, what, type, outcome):
        api, browser = self.apis[who], Client()
        browser.force_login(api.user)
        typed = {"why": "Kinder", "owner": "Sales"}  # needed to replace someone else's decision
        posted = {"what": what, "record": type, "body": (ticket := self.new_ticket({}))} | typed
        for match in api.check(what)["matches"]:
            if match["level"] == "conflict":
                posted |= {f"outcome-{match['seq']}": outcome, f"rationale-{match['seq']}": "So"}
        last = len(self.inbox())
        assert browser.post(f"/p/{self.project.slug}/propose/", posted).status_code == 302
        self.facts[ticket] = {name: self.entries()[0].fields.get(name) for name in FACTS}
        for conflict in self.project.conflicts.filter(number__gt=last, judgments__isnull=False):
            self.verdicts[conflict.number] = "real"
            self.done["form"] += 1

    @precondition(lambda self: self.project.records.waiting().exists())
    @rule(who=people, n=picks, how=st.sampled_from(["accept", "accept alone", "reject"]))
    def settle_a_proposal(self, who, n, how):
        if proposal := self.pick(n, "proposed"):
            links = {
                "accept": {"accepts": proposal.id},
                "accept alone": {"accepts": proposal.id, "supersedes": []},
                "reject": {"type": "note", "rejects": proposal.id},
            }[how]
            answer = self.send(how, who, "/capture", {"what": proposal.title} | links)
            assert answer or how == "accept"  # refused where its target has gone

    @rule(who=people, n=picks)
    def retire(self, who, n):
        if record := self.pick(n, "in_force"):
            assert self.send("retire", who, f"/decisions/{record.id}/retire", {"reason": "Over"})

    @rule(who=people, n=picks)
    def reinstate(self, who, n):
        if (old := self.pick(n, *OUT)) and old.type == "decision":
            first = self.first_ticket[old.fields["body"]]
            ticket = self.new_ticket(self.last_facts[old.id], first)
            body = {"what": old.title, "reinstates": old.id, "body": ticket}
            is_back = self.project.links.filter(kind="reinstates", target=old.key).exists()
            # A reworded decision is still in force, under its new words.
            held = (self.first_ticket[each.fields["body"]] for each in self.entries("in_force"))
            is_back = is_back or first in held
            assert bool(self.send("reinstate", who, "/capture", body)) is not is_back

    @rule(who=people, n=picks, what=st.none() | wordings)
    def correct(self, who, n, what):
        if record := self.pick(n, "in_force"):
            mended = {"owner": f"Owner {next(self.numbers)}", "tags": ["mended"]}
            body = mended | ({"what": what} if what else {})
            assert self.send("correct", who, f"/decisions/{record.id}/corrections", body)
            self.facts[record.fields["body"]] |= mended

    @rule(who=people, n=picks, next_one=st.sampled_from([None, "2998-01-01"]))
    def review(self, who, n, next_one):
        if record := self.pick(n, "in_force"):
            body = {"review_on": next_one}
            assert self.send("review", who, f"/decisions/{record.id}/reviews", body)
            self.facts[record.fields["body"]] |= body

    @rule(
        who=people,
        n=picks,
        verdicts=st.lists(st.tuples(outcomes, st.booleans()), min_size=1, max_size=3),
        what=wordings,
    )
    def judge(self, who, n, verdicts, what):
        """The two take turns, each correcting the other."""
        for turn, (outcome, undo) in enumerate(verdicts, start=who):
            conflicts = list(self.project.conflicts.order_by("number"))
            self.give_verdict(turn % 2, conflicts[n % len(conflicts)], outcome, undo, what)
            self.no_fact_is_lost()

    def give_verdict(self, who, conflict, outcome, undo, what):
        ids = {record.seq: record.id for record in self.entries()}
        sides = conflict.pair[:: 1 if who else -1][: REWORDINGS.get(outcome, 0)]
        texts = (what, f"Pilots get terms of class P{next(self.numbers)}")
        body = {
            "outcome": outcome,
            "rationale": "Talked it through",
            "revisit_on": FAR_OFF,
            "reinstate": undo,
            "rewordings": [
                {"id": ids[seq], "what": text} for seq, text in zip(sides, texts, strict=False)
            ],
        }
        answer = self.send(outcome, who, f"/conflicts/{conflict.name}/judgments", body)
        if answer is None:
            assert not (outcome == "moot" and conflict.closed_because)
        elif outcome not in ("defer", "moot"):
            self.verdicts[conflict.number] = "false" if outcome == "false_positive" else "real"
        elif self.verdicts.get(conflict.number) == "false":
            del self.verdicts[conflict.number]

    @rule(who=people, n=picks)
    def add_a_note(self, who, n):
        if record := self.pick(n, *LIVE):
            note = {"type": "note", "what": f"Remark{next(self.numbers)}", "about": record.id}
            assert self.send("note", who, "/capture", note)

    def visible(self, sides):
        """What a person sees: each decision by its number, the inbox, and these sides' notes."""
        browser = Client()
        browser.force_login(self.apis[0].user)
        pages = (browser.get(current_of(side).get_absolute_url(), follow=True) for side in sides)
        numbers = dict(self.project.records.values_list("seq", "number"))
        waiting = self.project.conflicts.unsettled()
        return {
            "decisions": {
                record.number: [record.status, responsible_for(record)]
                + [record.fields.get(name) for name in ("what", "why", "body", *FACTS)]
                for record in self.entries(*LIVE)
            },
            "found": sorted(self.apis[0].found(q="trial", status="in_force", type="decision")),
            "notes": [set(re.findall(r"Remark\d+", page.text)) for page in pages],
        }, {(each.number, *(numbers[seq] for seq in each.pair)) for each in waiting}

    @rule(who=people, n=picks, act=st.sampled_from(UNDOABLE))
    def act_and_undo(self, who, n, act):
        """One acts and the other undoes it, which gives back all that they could see before."""
        open_ones = self.project.conflicts.filter(status="open").order_by("number")
        if act in OUTCOMES and (untouched := [each for each in open_ones if not undo_of(each)]):
            conflict = untouched[n % len(untouched)]
            by_seq = {record.seq: record for record in self.entries()}
            sides = [by_seq[seq] for seq in conflict.pair]
            steps = self.judge_and_undo(who, conflict, sides, act)
        elif act not in OUTCOMES and (record := self.pick(n, "in_force")):
            sides, steps = [record], self.change_and_undo(who, record, act)
        else:
            return
        before, waited = self.visible(sides)
        next(steps)
        self.remember_facts()
        next(steps, None)
        after, waits = self.visible(sides)
        assert after == before
        assert waits >= waited  # what comes back is checked again, and may raise more
        self.done["undo"] += 1

    def remember_facts(self):
        """Entries that exist only between an act and its undoing can be reinstated later."""
        for record in self.entries():
            facts = {name: record.fields.get(name) for name in FACTS}
            self.last_facts.setdefault(record.id, facts)

    def judge_and_undo(self, who, conflict, sides, outcome):
        path = f"/conflicts/{conflict.name}/judgments"
        rewordings = [
            {"id": side.id, "what": f"Pilots get terms of class P{next(self.numbers)}"}
            for side in sides[: REWORDINGS.get(outcome, 0)]
        ]
        body = {"outcome": outcome, "rationale": "So", "take_over": True, "rewordings": rewordings}
        assert self.send(outcome, who, path, body)
        yield
        assert self.send("confirmed", 1 - who, path, {"outcome": "confirmed", "reinstate": True})
        self.verdicts[conflict.number] = "real"

    def change_and_undo(self, who, record, act):
        actor, undoer = self.apis[who], self.apis[1 - who]
        path, other = f"/decisions/{record.id}", {"what": "Paint the hall", "supersedes": record.id}
        if act == "correct":
            actor.ok("POST", f"{path}/corrections", {"why": "A slip", "owner": "Nobody"})
            yield
            former = {name: record.fields.get(name) for name in ("why", "owner")}
            undoer.ok("POST", f"{path}/corrections", former)
        elif act == "import":
            line = other | {"type": "decision", "id": f"X-{next(self.numbers)}"}
            (file := self.folder / "more.jsonl").write_text(json.dumps(line))
            self.command("import_ledger", self.project.slug, file)
            yield
            self.command("undo_import", self.project.slug)
        else:
            back = {"reinstates": record.id}
            if act == "retire":
                actor.ok("POST", f"{path}/retire", {"reason": "Over"})
            else:
                back["supersedes"] = actor.decide(body=self.new_ticket({}), **other)
            yield
            undoer.decide(record.title, **back)

    @precondition(lambda self: self.project.entries.count() >= self.restored_at + RESTORE_EVERY)
    @rule()
    def back_up_and_restore(self):
        self.restored_whole()
        self.restored_at = self.project.entries.count()
        self.done["restore"] += 1

    @invariant()
    def no_fact_is_lost(self):
        entries = self.entries()
        live = [record for record in entries if record.is_live]
        assert len({record.fields["body"] for record in live}) == len(live)
        # One verdict can bring an entry back and end it again.
        for record in (each for each in entries if each.is_live or each.id not in self.last_facts):
            facts = self.last_facts[record.id] = dict(self.facts[record.fields["body"]])
            assert {name: record.fields.get(name) for name in FACTS} == facts, record.id

    @invariant()
    def no_warned_pair_holds_unseen(self):
        conflicts = list(self.project.conflicts.prefetch_related("evidence", "judgments"))
        for conflict in conflicts:
            self.note_warning(*((row.seq, row.quote) for row in conflict.evidence.all()))
        for pair in combinations(self.entries("in_force"), 2):
            if frozenset(self.identity(side, side.title) for side in pair) in self.warned:
                own = [each for each in conflicts if set(each.pair) == {s.seq for s in pair}]
                assert any(_is_accounted_for(each, pair) for each in own), [s.id for s in pair]

    @invariant()
    def nothing_waits_that_has_gone(self):
        live = {1, *(record.seq for record in self.entries(*LIVE))}
        assert all(set(each.pair) <= live for each in self.project.conflicts.unsettled())
        assert Metrics(self.project).total.judged == len(self.verdicts)

    def teardown(self):
        waiting = self.apis[0].get("/conflicts", status="attention")["conflicts"]
        assert [each["id"] for each in gate(self.project)["blockers"]] == [c["id"] for c in waiting]
        live = state(self.project), self.inbox()
        verify(self.project)
        self.project.conflicts.update(status="open", closed_because="", revisit_on=None)
        rebuild_project(self.project)
        assert (state(self.project), self.inbox()) == live

        self.command("export_ledger", self.project.slug, "--out", self.folder / "ledger.jsonl")
        theirs, _ = active_decisions(read_ledger(self.folder))
        ours = self.project.records.in_force().order_by("seq")
        assert [decision["id"] for decision in theirs] == [record.id for record in ours]


def _is_accounted_for(conflict, sides):
    if conflict.status in (Conflict.Status.OPEN, Conflict.Status.DEFERRED):
        return True
    outcomes = [judgment.outcome for judgment in conflict.judgments.all()]
    if outcomes and outcomes[-1] in REWORDINGS:
        return len({side.title for side in sides}.intersection(CLASHING)) < 2
    return outcomes[-1:] in (["document"], ["false_positive"])


def test_any_sequence_of_acts_keeps_the_facts_and_the_inbox_true(
    member, command, restored_whole, tmp_path
):
    done = Counter()
    run_state_machine_as_test(
        lambda: TwoPeople(member, command, restored_whole, tmp_path, done),
        settings=settings(max_examples=16, stateful_step_count=18),
    )
    # Refusals are allowed, so make sure that most kinds of act went through.
    assert len(done) >= len(OUTCOMES) + 4 and done["restore"] and done["undo"], done


@pytest.mark.parametrize("type", ["decision", "proposal"])
def test_every_act_can_be_undone(member, command, restored_whole, tmp_path, type):
    two = TwoPeople(member, command, restored_whole, tmp_path, done := Counter())
    two.start_with_a_conflict(type)
    for n in (0, 1):
        two.add_a_note(0, n)
    for turn, act in enumerate(UNDOABLE):
        two.act_and_undo(turn % 2, 0, act)
    two.teardown()
    assert done["undo"] == len(UNDOABLE)


def test_a_long_way_round_that_chance_seldom_takes(member, command, restored_whole, tmp_path):
    two = TwoPeople(member, command, restored_whole, tmp_path, done := Counter())
    steps = [
        lambda: two.start_with_a_conflict("proposal"),
        lambda: two.judge(0, 0, [("withdraw", False)], CLASHING[2]),
        lambda: two.correct(1, 0, None),
        lambda: two.review(0, 0, None),
        lambda: two.judge(1, 0, [("compromise", True), ("confirmed", True)], CLASHING[2]),
        lambda: two.settle_a_proposal(0, 0, "accept alone"),
        lambda: two.judge(0, 0, [("reconcile", False), ("abandon", False)], CLASHING[2]),
        lambda: two.reinstate(1, 0),
    ]
    for step in steps:
        step()
        two.no_fact_is_lost()
        two.no_warned_pair_holds_unseen()
        two.nothing_waits_that_has_gone()
    two.back_up_and_restore()
    two.teardown()
    assert [each["status"] for each in two.inbox()] == ["open"]
    assert (done["compromise"], done["abandon"], done["reinstate"]) == (1, 1, 1)
