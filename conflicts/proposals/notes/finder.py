"""Finds the decisions in notes. The model picks the lines, and a draft keeps their words."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from conflicts.proposals.notes.parser import Remark, remarks_in
from conflicts.proposals.notes.roles import (
    Matrix,
    Role,
    candidates,
    pairs_for,
    passage_pair,
    role_scores,
    shipped_heads,
    with_passages,
)
from decisions.errors import ModelsUnavailable
from decisions.ml.loaded import Models

LABELS_ONLY = "lines that start like “Decision:” or “Agreed to” were found"
MAX_LINES = 4
# For each of the two readings, so that a request ends before a proxy's usual timeout of a minute.
READING_SECONDS = 20
_MIN_READING_SECONDS = 5
_PAIRS_PER_CALL = 4  # few, so that other people's checks run between the calls
# The least probability of each role. Cross-validation in `training.refit` shows the trade-off.
DECIDES = 0.45
_DECIDES_UNDER_HEADING = 0.1  # in a section such as "Decisions"
_ASSENTS, _EXPLAINS, _RETRACTS = 0.3, 0.5, 0.2
_RETRACTED_WITHIN = 4  # remarks, where the two share no word
_FRAGMENT_WORDS = 7  # so short a statement rests on the remark before it
_STEM_CHARS = 4

_BECAUSE = re.compile(r",? (?:because(?! of)|(?:why|reason|rationale):) ", re.I)
_OWNER = re.compile(r"[ .,;(\[–—-]+(?:owner|dri): @?([^:()\[\]]{1,60}?)[)\].]*$", re.I)
_VERDICT = re.compile(
    r"(?:(?P<yes>approved|accepted|agreed|adopted|yes)|rejected|declined|none|nothing|no|tbd)\W*",
    re.I,
)
# Stands in for the model. It must open the remark, since "the supplier decided to" is only news.
# "Agreed that it was cold" is an opinion, and "agreed to disagree" settles nothing.
_CUE = re.compile(
    r"(?:we(?:['’]ve| have)? |it was )?(?:agreed|decided) "
    r"(?:(?P<that>that )(?!.*\b(?:was|were)\b)|(?:not )?to (?!disagree|differ)|on |against )"
    r"|we(?:(?:['’]re| are) going|(?:['’]ll| will) go) with ",
    re.I,
)
_ANNOTATIONS = re.compile(r"(?: \([^()]*(?:@|[+-]\d)[^()]*\))+$")  # a bot's tally, name and time
_PROCEDURE = re.compile(
    r"\b(?:approv|adopt|accept)\w* (?:of )?the (?:\w+ ){0,3}(?:agenda|minutes)\b"
    r"|(?:^(?:[a-z]+ )?|\bthe (?:[a-z]+ )?)(?:agenda|minutes)\b.{0,60}\b(?:approved|adopted)\b",
    re.I,
)


@dataclass
class FoundDraft:
    what: str
    why: str = ""
    owner: str = ""
    lines: list[int] = field(default_factory=list)  # that it rests on, the most telling first
    retracted_on: int | None = None  # the line that seems to take it back

    def rest_on(self, remark: Remark) -> None:
        self.lines = list(dict.fromkeys([*self.lines, *remark.lines]))[:MAX_LINES]

    def take_answer(self, reply: Remark) -> None:
        """A question alone does not say what was decided, and its answer may turn it round."""
        if self.what.endswith("?"):
            self.what = f"{self.what} {_tidy(reply.words)}"


@dataclass
class Findings:
    drafts: list[FoundDraft]
    notice: str = ""  # why the model did not read every line


def find_drafts(text: str, models: Models | None, waited: float = 0) -> Findings:
    """The likely decisions, in order. Where the models read nothing, labels and cues decide.

    `waited` is the seconds that the request has used already, which shorten both readings.
    """
    remarks = remarks_in(text)
    if not (models and remarks):
        return Findings(drafts_from(remarks, None))
    seconds = max(READING_SECONDS - waited / 2, _MIN_READING_SECONDS)
    states, cause = _read(pairs_for(remarks), models, seconds)
    read, scores, heads = remarks[: len(states)], None, shipped_heads()
    if read:
        scores = role_scores(read, np.array(states), heads)
        possible = candidates(scores)
        # Any that it has no time for keep the score of the first reading.
        passages, _ = _read([passage_pair(remarks, index) for index in possible], models, seconds)
        scores = with_passages(scores, possible[: len(passages)], np.array(passages), heads.passage)
    found = Findings(drafts_from(remarks, scores))
    if cause:
        start = f"From line {remarks[len(read)].lines[0]:,} on, only" if read else "Only"
        found.notice = f"{start} {LABELS_ONLY}: {cause}"
    return found


def _read(
    pairs: Sequence[tuple[str, str]], models: Models, seconds: float
) -> tuple[list[Matrix], str]:
    """The states of as many pairs as time allows, and why it stopped short, if it did."""
    states: list[Matrix] = []
    deadline = time.monotonic() + seconds
    for start in range(0, len(pairs), _PAIRS_PER_CALL):
        if time.monotonic() > deadline:
            return states, "the notes are long. Paste the rest by itself."
        try:
            states.extend(models.states_of(tuple(pairs[start : start + _PAIRS_PER_CALL])))
        except ModelsUnavailable as error:
            return states, str(error) or "the models did not answer."
    return states, ""


def draft_of(remark: Remark) -> FoundDraft:
    """Its own words, split only where they name a reason or an owner."""
    words, owner = _ANNOTATIONS.sub("", remark.words), ""
    if (cue := _CUE.match(words)) and cue["that"]:
        words = words[cue.end() :]
    if named := _OWNER.search(words):
        words, owner = words[: named.start()], named[1]
    what, *why = _BECAUSE.split(words, maxsplit=1)
    # "Not because…" and "just because…" give no reason for what stands before them.
    if why and (len(what.split()) < 3 or re.search(r"(?:\bnot|n['’]t|just|only)\b", what, re.I)):
        what, why = words, []
    draft = FoundDraft(_tidy(what), _tidy("".join(why)), owner)
    draft.rest_on(remark)
    return draft


def drafts_from(
    remarks: Sequence[Remark], scores: Matrix | None, threshold: float = DECIDES
) -> list[FoundDraft]:
    """`scores` has a row for each of the first remarks. The rest are read by labels and cues."""
    return _Meeting(remarks, scores, threshold).drafts()


class _Meeting:
    def __init__(self, remarks: Sequence[Remark], scores: Matrix | None, threshold: float) -> None:
        self._remarks, self._threshold = remarks, threshold
        self._scored = 0 if scores is None else len(scores)
        self._scores = np.zeros((len(remarks), len(Role)))
        self._scores[: self._scored] = 0 if scores is None else scores
        self._labelled_sections = {each.heading for each in remarks if each.label == "decision"}
        self._picked = {index for index in range(len(remarks)) if self._decides(index)}

    def drafts(self) -> list[FoundDraft]:
        found: dict[int, FoundDraft] = {}
        for index in sorted(self._picked):
            draft = self._draft_at(index)
            if draft is None:
                continue
            if earlier := self._repeated(index, draft, found):
                if found.get(index - 1) is earlier:
                    earlier.take_answer(self._remarks[index])
                earlier.rest_on(self._remarks[index])
                earlier.why = earlier.why or draft.why
            else:
                found[index] = draft
        for index in map(int, np.flatnonzero(self._scores[:, Role.RETRACTION] >= _RETRACTS)):
            if retracted := self._retracted_by(index, found):
                retracted.retracted_on = self._remarks[index].lines[0]
        return list(found.values())

    def _decides(self, index: int) -> bool:
        remark = self._remarks[index]
        if remark.label or _PROCEDURE.search(remark.words):
            return remark.label == "decision" and not _PROCEDURE.search(remark.words)
        if remark.section in ("action", "open", "people"):
            return False
        score = float(self._scores[index, Role.DECISION])
        if remark.section == "decision" and remark.heading not in self._labelled_sections:
            return index >= self._scored or score >= _DECIDES_UNDER_HEADING
        if index >= self._scored:
            return bool(_CUE.match(remark.words)) and not remark.words.endswith("?")
        return score >= self._threshold

    def _draft_at(self, index: int) -> FoundDraft | None:
        remark = self._remarks[index]
        draft = draft_of(remark)
        if verdict := _VERDICT.fullmatch(draft.what):  # "AGREED: APPROVED" speaks of its topic
            before = self._remarks[:index]
            topics = [each for each in before if each.label == "topic"] or before
            if not (verdict["yes"] and topics):
                return None
            draft = draft_of(topics[-1] if remark.label else before[-1])
            draft.rest_on(remark)
        is_fragment = len(draft.what.split()) <= _FRAGMENT_WORDS and not remark.label
        self._add_replies(draft, index)
        if (
            index < self._scored
            and self._is_free(index - 1, remark)
            and remark.section != "decision"
        ):
            if not draft.why and self._plays(index - 1, Role.REASON, _EXPLAINS):
                draft.why = _tidy(self._remarks[index - 1].words)
                draft.rest_on(self._remarks[index - 1])
            elif is_fragment or self._plays(index, Role.ASSENT, _ASSENTS / 3):
                draft.rest_on(self._remarks[index - 1])
        return draft if draft.what else None

    def _add_replies(self, draft: FoundDraft, index: int) -> None:
        """The reason, owner and assent that directly follow a decision."""
        for later in range(index + 1, index + MAX_LINES):
            if not self._is_free(later, self._remarks[index]):
                return
            remark = self._remarks[later]
            if remark.label == "owner":
                draft.owner = remark.words.strip(" .@")
            elif remark.label == "reason" or self._plays(later, Role.REASON, _EXPLAINS):
                draft.why = draft.why or _tidy(remark.words)
            elif not self._plays(later, Role.ASSENT, _ASSENTS):
                return
            else:
                draft.take_answer(remark)
            draft.rest_on(remark)

    def _is_free(self, index: int, decision: Remark) -> bool:
        """Whether the decision may rest on it: it is no decision, and is under the same heading."""
        if index in self._picked or not 0 <= index < len(self._remarks):
            return False
        return self._remarks[index].heading == decision.heading

    def _plays(self, index: int, role: Role, least: float) -> bool:
        remark = self._remarks[index]
        is_task = "action" in (remark.label, remark.section)
        return not is_task and bool(self._scores[index, role] >= least)

    def _repeated(
        self, index: int, draft: FoundDraft, found: dict[int, FoundDraft]
    ) -> FoundDraft | None:
        """The earlier draft that this remark only confirms, or repeats in a recap."""
        if index - 1 in found and self._plays(index, Role.ASSENT, _ASSENTS / 2):
            return None if self._remarks[index].label else found[index - 1]
        words = draft.what.casefold()
        return next((each for each in found.values() if each.what.casefold() == words), None)

    def _retracted_by(self, index: int, found: dict[int, FoundDraft]) -> FoundDraft | None:
        """The earlier draft that shares most words with the retraction, or else one just before."""
        stems = _stems(self._remarks[index].words)
        shared = {at: len(stems & _stems(each.what)) for at, each in found.items() if at < index}
        best = max(shared, key=lambda at: (shared[at], at), default=None)
        if best is None or not (shared[best] or index - best <= _RETRACTED_WITHIN):
            return None
        return found[best]


def _stems(text: str) -> set[str]:
    words = set(re.findall(rf"\w{{{_STEM_CHARS},}}", text.casefold()))
    common = {"that", "this", "with", "then", "from", "will", "have", "they", "what", "there"}
    return {word[:_STEM_CHARS] for word in words - common}


def _tidy(text: str) -> str:
    text = text.strip().rstrip(" ,;.")
    keeps_its_case = re.match(r"[a-z]+[A-Z]|\S+[./_]\w", text)  # iOS, example.com
    return text if keeps_its_case else text[:1].upper() + text[1:]
