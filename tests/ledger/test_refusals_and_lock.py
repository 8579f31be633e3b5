import pytest

from decisions.errors import BadInput
from decisions.ledger.changes import compose
from decisions.ledger.drafts import Draft
from decisions.ledger.lock import locked
from decisions.web.forms import on_screen


def test_a_function_that_needs_the_lock_raises_without_it(api):
    draft = Draft(what="Use PostgreSQL")
    with locked(api.project):
        assert compose(api.project, draft)["what"] == "Use PostgreSQL"
    with pytest.raises(RuntimeError, match="compose must be called inside locked"):
        compose(api.project, draft)


def test_a_page_shows_the_label_and_leaves_out_the_hint():
    refusal = BadInput("is not a date.", field="since", hint="Try --day-first.")
    assert str(refusal) == "'since' is not a date. Try --day-first."
    assert on_screen(refusal) == "“From” is not a date."


def test_quoted_input_is_not_taken_for_a_field_or_a_flag():
    message = "'since' could hold the decision: or 'use --sheet'."
    assert on_screen(BadInput(message)) == message
