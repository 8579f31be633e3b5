"""The kinds of conflict, with the name and the question that pages show for each."""

from collections.abc import Sequence
from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    why: str  # why the two cannot both hold
    question: str
    # Asked instead when there is a subject, and each side has a short phrase: {a} and {b}.
    short_question: str
    next_step: str = "Decide which side holds, record the verdict, and edit the other to match."


KINDS = {
    "contradiction": Kind(
        "Contradiction",
        "They take opposite stances on one subject.",
        "Which holds: {A} or {B}?",
        "",
    ),
    "number": Kind(
        "Different numbers",
        "They give one quantity two values.",
        "Which value holds: {A} or {B}?",
        "Is it {a} or {b}?",
    ),
    "timeline": Kind(
        "Different timing",
        "They give one event two times, or two orders.",
        "Which timing holds: {A} or {B}?",
        "Is it {a} or {b}?",
    ),
    "reversal": Kind(
        "Reversal",
        "One drops what the other chose, or chooses what the other turned down.",
        "Does {A} still hold, or does {B}?",
        "",
    ),
    "rival": Kind(
        "Different choices",
        "They make two choices where there is room for one.",
        "Which choice holds: {A} or {B}?",
        "Is it {a} or {b}?",
    ),
    "terminology": Kind(
        "Two definitions",
        "They define one term in two ways.",
        "Which definition holds: {A} or {B}?",
        "",
    ),
    "overlap": Kind(
        "Same subject",
        "They seem to decide the same thing, so one may replace the other.",
        "Can {A} and {B} both hold?",
        "",
    ),
    "orphaned_reference": Kind(
        "Broken reference",
        "It cites something that is absent or no longer holds.",
        "Does {A} still hold?",
        "",
        "Point the reference at what holds today, or remove it.",
    ),
    "underspecified": Kind(
        "Missing value",
        "One relies on a value that the other leaves out.",
        "Which value does {A} rely on?",
        "",
        "Decide the value, and write it where it is defined.",
    ),
    "plan": Kind(
        "Clashing tasks",
        "Two pending tasks cannot both go ahead as they are.",
        "How should {A} and {B} go together?",
        "",
    ),
    "scope": Kind(
        "Does not fit",
        "The work does not fit the calendar.",
        "What gives, so that {A} and {B} fit?",
        "",
    ),
    "technical": Kind(
        "Technical limit",
        "One needs what the other rules out, or cannot do.",
        "Does {A} change, or {B}?",
        "",
    ),
}
SCHEDULING_KINDS = ("plan", "scope")  # these mean nothing without a plan
PLAN_KINDS = (*SCHEDULING_KINDS, "technical")
SEVERITIES = ("high", "medium", "low")
_PHRASE_CHARS, _STATEMENT_CHARS = 40, 70


def subject_of(text: str, spans: Sequence[Sequence[int]]) -> str:
    """The part of a statement that spans its shared words, or "" if that is long."""
    subject_text = text[spans[0][0] : spans[-1][1]] if spans else ""
    return subject_text if len(subject_text) <= _PHRASE_CHARS else ""


def question_for(
    kind: str, statements: tuple[str, str], phrases: tuple[str, str], subject: str = ""
) -> str:
    """A neutral question: both sides in the same form, the earlier first."""
    if (
        KINDS[kind].short_question
        and subject
        and all(0 < len(phrase) <= _PHRASE_CHARS for phrase in phrases)
    ):
        question = KINDS[kind].short_question.format(a=f"“{phrases[0]}”", b=f"“{phrases[1]}”")
        return f"{subject[0].upper()}{subject[1:]}: i{question[1:]}"
    flat = (" ".join(each.split()) for each in statements)
    a, b = (
        f"“{each}”" if len(each) <= _STATEMENT_CHARS else f"“{each[:_STATEMENT_CHARS]}…”"
        for each in flat
    )
    return KINDS[kind].question.format(A=a, B=b)


def kind_choices(*, with_plan: bool) -> list[tuple[str, str]]:
    shown = [name for name in KINDS if with_plan or name not in SCHEDULING_KINDS]
    return [(name, KINDS[name].name) for name in shown]
