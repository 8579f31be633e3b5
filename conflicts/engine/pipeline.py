"""The `ranked` method: adds the rules' evidence to candidates, and turns them into matches."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from conflicts.engine import replacement
from conflicts.engine.candidates import Candidate, Corpus, find_candidates, parse_pairs, rarities_of
from conflicts.engine.evidence import (
    RuleFinding,
    pair_of,
    rule_evidence,
    severity_of,
    triggers_of_entry,
)
from conflicts.engine.lexicon import cached_stems
from conflicts.engine.near_copies import changes_in, describe, have_same_substance, words_of
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.rules.reversal import PICKS_REJECTED
from conflicts.engine.rules.rival import KNOWN_RIVAL
from conflicts.engine.setup import CHECK, Profile, Prose, Setup, Vocabulary
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Match, Span, Text
from decisions.search import tokens
from decisions.search.index import Mask

# The closest candidate is clearly so when it is this many times as close as the next.
_CLEAR_LEAD = 1.1
# Long records that share a title and less than this of their text are versions of each other.
_SAME_TEXT = 0.98
# The model cannot overrule a rule's finding of at least this strength.
_EXACT_FROM = 0.95

MAX_MATCHES = 10
_MAX_SHARED_WORDS = 12
_WORDS_IN_REASON = 4
# With fewer shared words than this in the titles, the start of each `why` is searched too.
_ENOUGH_SHARED_WORDS = 3
_WHY_SEARCHED = 1000


def add_rule_evidence(candidates: Sequence[Candidate], sensitivity: str, profile: Profile) -> None:
    """Sets each candidate's finding, if one is strong enough. Pass them closest first."""
    leaders = _leaders(candidates) if profile.closest_bonus else []
    for candidate in candidates:
        pair, support = candidate.pair, _support(candidate, candidate in leaders, profile)
        level = candidate.sensitivity(sensitivity)
        candidate.finding = rule_evidence(pair, level, support)
        if candidate.finding is None and not profile.ordered and _earlier_may_reverse(pair):
            swapped = pair_of(pair.earlier, pair.proposal, pair.vocabulary, pair.common)
            if finding := rule_evidence(swapped, level, support):
                candidate.pair, candidate.finding = swapped, finding


def decide(
    candidates: Sequence[Candidate],
    sensitivity: str,
    profile: Profile,
    replacement_score: replacement.ReplacementScore = replacement.BY_WORDS,
) -> None:
    """Drops what the profile does not report, and may ask about the closest candidate."""
    for candidate in candidates:
        is_duplicate = candidate.finding and candidate.finding.kind == "duplicate"
        if is_duplicate and (not profile.reports_duplicates or _is_long_and_differs(candidate)):
            candidate.finding = None
    if profile.asks_about_replacement and candidates and candidates[0].finding is None:
        level = candidates[0].sensitivity(sensitivity)
        candidates[0].finding = replacement.question(candidates, level, replacement_score)


def _is_long_and_differs(candidate: Candidate) -> bool:
    return replacement.is_long(candidate.pair) and candidate.likeness.whole < _SAME_TEXT


def _earlier_may_reverse(pair: Pair) -> bool:
    return pair.old.announces_change or "rather" in pair.old.text


def _leaders(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The one that is clearly the closest, and the one that shares most, where there are such."""
    runner_up = candidates[1].closeness if len(candidates) > 1 else 0
    closest = [each for each in candidates[:1] if each.closeness > _CLEAR_LEAD * runner_up]
    # Closeness counts words as written; this counts synonyms too.
    most = max((each.pair.shared for each in candidates), default=0)
    sharing = [each for each in candidates if each.pair.shared == most]
    return closest + sharing if len(sharing) == 1 else closest


def _support(candidate: Candidate, leads: bool, profile: Profile) -> float:
    """The bonus or penalty to a rule's evidence, from the candidate's rank and kind of text."""
    if profile.prose:
        return -_prose_penalty(candidate, profile.prose)
    if replacement.is_long(candidate.pair):
        return min(0, candidate.closeness - profile.long_record_closeness)
    return profile.closest_bonus if leads else 0


def _prose_penalty(candidate: Candidate, prose: Prose) -> float:
    longest = max(len(candidate.pair.proposal.what), len(candidate.pair.earlier.what))
    length_penalty = max(0, longest - prose.plain_length) * prose.penalty_per_character
    return (
        prose.background_penalty * candidate.background
        + min(prose.max_length_penalty, length_penalty)
        + max(0, prose.sure_closeness - candidate.closeness)
    )


def is_exact(finding: RuleFinding, pair: Pair) -> bool:
    """Whether a finding overrides the model, which sees no team lists, limits or alternatives."""
    if finding.kind == "duplicate":
        # The rules read only the `what`, and a `why` may contradict it.
        return not pair.proposal.why
    return (
        finding.strength >= _EXACT_FROM
        or finding.kind == "technical"
        or finding.rule == PICKS_REJECTED.id
        or (finding.rule == KNOWN_RIVAL.id and _are_listed_rivals(pair))
    )


def _are_listed_rivals(pair: Pair) -> bool:
    own = pair.lexicon.rivals[pair.lexicon.starter_groups :]
    return any(group & pair.new.concepts and group & pair.old.concepts for group in own)


def matches_of(candidates: Sequence[Candidate], exempt: Collection[str]) -> list[Match]:
    """Every candidate with a finding, and the closest of the rest. Pass them closest first."""
    return [
        _match(candidate, candidate.pair.earlier.id in exempt)
        for place, candidate in enumerate(candidates)
        if candidate.finding or (candidate.closeness > 0 and place < MAX_MATCHES)
    ]


def _match(candidate: Candidate, exempt: bool) -> Match:
    pair, finding = candidate.pair, candidate.finding
    words, new_spans, old_spans = shared_words(pair)
    named = ", ".join(words[:_WORDS_IN_REASON])
    match = Match(
        pair.earlier,
        level="related",
        kind="overlap",
        score=min(1, candidate.closeness),
        reason=f"Both mention {named}." if words else "They use similar words.",
        matched_on=words,
        proposal_spans=new_spans,
        earlier_spans=old_spans,
        basis=candidate.basis,
        whys_read=candidate.whys_read,
    )
    if finding is None:
        if (changes := changes_in(pair)) and not have_same_substance(pair):
            difference, match.proposal_spans, match.earlier_spans = describe(pair, changes)
            match.reason = f"The wording is nearly the same. {difference}"
            match.shared_spans, match.near_copy = (new_spans, old_spans), True
        return match
    match.kind, match.reason = finding.kind, finding.reason
    match.rule = finding.rule if candidate.basis == "rule" else None
    match.is_exact = candidate.basis == "rule" and is_exact(finding, pair)
    if finding.kind != "overlap":
        match.score = min(1, (finding.strength + max(finding.strength, match.score)) / 2)
    if finding.kind != "duplicate" and not exempt:
        match.level, match.severity = "conflict", severity_of(finding)
        if candidate.basis == "meaning" and match.severity == "high":
            match.severity = "medium"  # the model's probability changes with every word typed
    if finding.new_spans or finding.old_spans:
        match.shared_spans = (new_spans, old_spans)
        match.proposal_spans, match.earlier_spans = finding.new_spans, finding.old_spans
        match.matched_on = words or [pair.new.text[a:b].lower() for a, b in finding.new_spans[:1]]
    match.matched_on = list(candidate.linked_words) or match.matched_on
    return match


@lru_cache(maxsize=16)
def _weighed_words(what: str, why: str, vocabulary: Vocabulary) -> dict[str, str]:
    """The stem of each word that is neither a stopword nor a number."""
    stem, stopped = tokens.stemmer_of(vocabulary.lexicon.language), vocabulary.stop_stems
    written = tokens.words(f"{what} {why}")
    return {w: stemmed for w in written if (stemmed := stem(w)) not in stopped and not w.isdigit()}


def shared_words(pair: Pair) -> tuple[list[str], list[Span], list[Span]]:
    """The proposal's words, as written, that the other side has too; and where, in each title."""
    vocabulary = pair.vocabulary
    shared = {c for c in pair.new.concepts & pair.old.concepts if pair.weight(c)}
    new_spans = [term.span for term in pair.new.terms if term.concept in shared]
    old_spans = [term.span for term in pair.old.terms if term.concept in shared]
    words = [word for start, end in new_spans for word in pair.new.text[start:end].lower().split()]
    if len(words) < _ENOUGH_SHARED_WORDS:
        language = vocabulary.lexicon.language
        theirs = {
            *cached_stems(pair.earlier.what, language),
            *cached_stems(pair.earlier.why[:_WHY_SEARCHED], language),
        }
        ours = _weighed_words(pair.proposal.what, pair.proposal.why[:_WHY_SEARCHED], vocabulary)
        words += [word for word, stem in ours.items() if stem in theirs]
    informative = [word for word in dict.fromkeys(words) if word not in vocabulary.stopwords]
    return informative[:_MAX_SHARED_WORDS], new_spans, old_spans


def ranked_matches(
    proposal: Text, corpus: Corpus, setup: Setup, exempt: Collection[str], scope: Mask
) -> list[Match]:
    candidates = find_candidates(proposal, corpus, setup, scope, CHECK)
    add_rule_evidence(candidates, setup.sensitivity, CHECK)
    decide(candidates, setup.sensitivity, CHECK)
    return matches_of(candidates, exempt)


def read_ahead(entries: Iterable[Text], corpus: Corpus, setup: Setup) -> None:
    """Fills the caches of all that a check derives from each entry alone."""
    for entry in entries:
        vocabulary = setup.vocabulary(entry.domain)
        rarities_of(corpus.view).wording(entry, vocabulary)
        triggers_of_entry(entry, vocabulary.lexicon)
        words_of(read_statement(entry.what, vocabulary.lexicon))


def finding_for(candidate: Candidate, sensitivity: str, profile: Profile) -> RuleFinding | None:
    """Evaluates one pair. The sweep and the plan have too many pairs to hold in memory."""
    add_rule_evidence([candidate], sensitivity, profile)
    decide([candidate], sensitivity, profile)
    return candidate.finding


def may_warn(proposal: Text, earlier: Text, corpus: Corpus, setup: Setup) -> bool:
    """False if this pair would stay quiet even as the closest, which saves ranking the ledger."""
    [pair] = parse_pairs(proposal, [earlier], setup, corpus.view)
    sensitivity = pair.vocabulary.own_sensitivity or setup.sensitivity
    return (
        replacement.is_long(pair)
        or rule_evidence(pair, sensitivity, CHECK.closest_bonus) is not None
        or replacement.may_ask(pair, sensitivity)
    )


def warns_at_any_rank(proposal: Text, earlier: Text, corpus: Corpus, setup: Setup) -> bool:
    """Whether a rule warns about this pair even if it is not the closest."""
    [pair] = parse_pairs(proposal, [earlier], setup, corpus.view)
    finding = rule_evidence(pair, pair.vocabulary.own_sensitivity or setup.sensitivity)
    return finding is not None and finding.kind != "duplicate" and not replacement.is_long(pair)
