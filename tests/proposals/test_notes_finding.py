"""Which sentences of notes and chats are taken for decisions. The examples are model-written."""

import pytest

from conflicts.proposals.notes.finder import points_in

pytestmark = pytest.mark.filterwarnings("error")


def decisions_in(text):
    return [(p.what, p.why, p.owner) for p in points_in(text) if p.kind == "decision"]


@pytest.mark.parametrize(
    ("text", "what", "why", "owner"),
    [
        ("We agreed to bill monthly because shops asked.", "Bill monthly", "Shops asked", ""),
        ("We’ve decided to drop the fax line", "Drop the fax line", "", ""),
        ("Decisions:\n- Refunds take five days", "Refunds take five days", "", ""),
        ("Ada: let’s drop the fax line\nBo: sounds good", "Drop the fax line", "", ""),
        ("ok let's do it, we'll accept cheques too", "We will accept cheques too", "", ""),
        ("- trial -> going with 30 days", "Trial: Go with 30 days", "", ""),
        ("We're going to offer phone support, final", "We're going to offer phone support", "", ""),
        ("DECISION: orders close at 6pm. Owner: Zoë", "Orders close at 6pm", "", "Zoë"),
        ("Decision: orders close at 6pm\nOwner: @zoe", "Orders close at 6pm", "", "zoe"),
        ("Decision: orders close at 6pm (owner: Zoë M)", "Orders close at 6pm", "", "Zoë M"),
        (
            "| Decision | Why | Owner |\n|-|-|-|\n| Orders close at 6pm | Bakers sleep | Zoë |",
            *("Orders close at 6pm", "Bakers sleep", "Zoë"),
        ),
        (
            "Decision: orders close at 6pm\nAction: tell the shops\nOwner: Bo",
            *("Orders close at 6pm", "", ""),
        ),
    ],
)
def test_a_decision_is_found_with_its_reason_and_its_owner(text, what, why, owner):
    assert decisions_in(text) == [(what, why, owner)]


@pytest.mark.parametrize(
    "text",
    [
        "Nobody has decided on the logo yet",
        "We haven’t decided on the logo",
        "Should we drop the fax line?",
        "Ada: let's drop the fax line\nBo: no, too risky",
        "Action: Ada to send the deck",
        "Last week we decided to bill monthly",
        "The minutes of the last meeting were approved.",
    ],
)
def test_other_talk_is_listed_but_is_no_decision(text):
    assert points_in(text)
    assert decisions_in(text) == []


@pytest.mark.parametrize(
    ("text", "what", "why"),
    [
        (
            "Ada: should we list buyers online?\nBo: only if they ask\nCy: agreed, let's do that",
            *("List buyers online, only if they ask", ""),
        ),
        (
            "Ada: let's ship abroad\nBo: yes, as long as it is within the EU\nCy: agreed",
            *("Ship abroad, as long as it is within the EU", ""),
        ),
        (
            "Ada: let's go with rye\nBo: no wait, too pricey. Let's use spelt\n"
            "Ada: ok spelt it is :+1:",
            *("Use spelt", ""),
        ),
        ("Ada: we'll go with rye\nBo: let's use spelt instead\nAda: +1", "Use spelt instead", ""),
        ("Ada: let's use spelt\nBo: sounds good :+1:", "Use spelt", ""),
        ("- shops get a week to pay, everyone fine with that", "Shops get a week to pay", ""),
        ("- Agreed: rye is the default\n  - 70% chose it", "Rye is the default", "70% chose it"),
    ],
)
def test_what_is_said_next_changes_a_decision(text, what, why):
    assert decisions_in(text) == [(what, why, "")]


def test_a_draft_quotes_what_was_said_before_the_yes():
    [point, _] = points_in("Ada: let's list buyers\nBo: the lawyers may mind\nCy: agreed")
    assert (point.kind, sorted(point.quotes)) == ("decision", [1, 2, 3])


def test_a_choice_that_names_its_own_rival_leaves_the_decision_before_it_standing():
    lines = ["We will bake rye daily", "We will deliver by van instead of by bike"]
    assert decisions_in("".join(f"- {line}\n" for line in lines)) == [(w, "", "") for w in lines]
