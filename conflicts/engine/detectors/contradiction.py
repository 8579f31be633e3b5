"""Opposite stances on one subject."""

from collections.abc import Iterator

from conflicts.engine.detectors import number, timeline
from conflicts.engine.reading.clauses import AFFIRMED, DENIED, REJECTED, WITHOUT, Clause, Term
from conflicts.engine.subjects import Finding, Pair, concepts, span_of
from conflicts.engine.types import Span

# Strength, the span on the side that restricts, and the span on the other side.
_Clash = tuple[float, Span, Span]
_LEAST_ECHO = 0.35  # of a clause that forbids: one shared word in a long one is chance


def _echo(terms: list[Term], clause: Clause) -> Span:
    return span_of([t for t in clause.terms if t.concept in concepts(terms)] or clause.terms)


def _leaves_out(pair: Pair, denying: Clause, other: Clause) -> bool:
    """The other says the same with "without", or with "only" somebody else."""
    if pair.covered(other.having(WITHOUT), denying.having(DENIED)) > 0.6:
        return True
    chosen = _focus(other) if "only" in other.cues else []
    some = pair.strong(denying.subject)
    return bool(some and chosen and chosen == other.subject and not pair.covered(some, chosen))


def _denial(pair: Pair, denying: Clause, other: Clause) -> _Clash | None:
    """One forbids what the other does. Two prohibitions agree."""
    denied = denying.having(DENIED)
    if not denying.negated or other.negated or not denied:
        return None
    if denying.moments and not other.moments and "every" not in other.cues:
        return None  # "never on Fridays" leaves the other days open
    if denying.quantities and not other.quantities:
        return None  # "none under 24 hours" leaves the rest open
    done = other.having(AFFIRMED)
    reach = pair.covered(denied, done)
    objects = [pair.strong(p) for p in denying.phrases if p[0].stance == DENIED and pair.strong(p)]
    named = [term for term in objects[0] if term.named] if objects else []
    if objects and (named or objects[0])[-1].concept not in concepts(done):
        reach *= 0.75  # the very thing that is forbidden is not there
    if denying.moments and other.moments:
        reach = (reach + 1) / 2  # the same day is itself part of what is denied
    subject = pair.covered(denying.subject, done) if pair.strong(denying.subject) else 1
    if pair.subjects_differ(*pair.ordered(denying, other)):
        return None
    if not subject and ("copula" in denying.cues or not objects):
        return None  # "drafts are never printed" forbids nothing but drafts
    if pair.covered(denying.terms, other.terms) < _LEAST_ECHO or _leaves_out(pair, denying, other):
        return None
    deeds = pair.strong(term for term in denied if term.verb)
    if deeds and not pair.covered(deeds, done) and pair.strong(t for t in done if t.verb):
        reach *= 0.6  # selling the data is forbidden, and the other only stores it
    if named and pair.covered(named + [t for t in denied if t.verb], done) > 0.8:
        reach = max(reach, 0.7)
    if not pair.strong(t for t in denying.terms if t.concept in concepts(done)):
        return None
    strength = reach * (0.55 + 0.3 * subject) + 0.15 * pair.fit(denying.terms, other.terms)
    cue = denying.cues["not"]
    span = span_of(denied)
    return strength, (min(cue[0], span[0]), max(cue[1], span[1])), _echo(denied, other)


def _absence(pair: Pair, lacking: Clause, other: Clause) -> _Clash | None:
    """ "Without review" against "needs a review"."""
    absent = [term for term in lacking.having(WITHOUT) if not term.conditional]
    absent += [t for t in lacking.having(REJECTED) if "instead" not in lacking.cues]
    if not absent or lacking.negated or other.negated or other.having(WITHOUT):
        return None
    rest = lacking.having(AFFIRMED)
    context = pair.fit(rest, [t for t in other.terms if t.concept not in concepts(absent)])
    required = other.cues.keys() & {"must", "every"} or (
        concepts(other.terms) & pair.lexicon.classes["required"]
    )
    insisted = 1 if required else 0.7 * context
    strength = pair.covered(absent, other.having(AFFIRMED)) * min(1, context + 0.2) * insisted
    return strength if context else 0, span_of(absent), _echo(absent, other)


def _focus(clause: Clause) -> list[Term]:
    """What "only" picks out: the phrase that it opens or closes, else the last one."""
    cue, phrases = clause.cues["only"], clause.phrases
    after = [phrase for phrase in phrases if phrase[0].span[0] > cue[0]]
    if not after:
        return phrases[-1] if phrases else []
    return after[0] if len(after) == len(phrases) and len(after) > 1 else after[-1]


def _restriction(pair: Pair, limiting: Clause, other: Clause) -> _Clash | None:
    """ "Only owners can" against "anyone can"."""
    if "only" not in limiting.cues or limiting.negated or other.negated:
        return None
    focus = _focus(limiting)
    rest = [term for term in limiting.terms if term not in focus]
    named = [term for term in focus if term.concept not in concepts(rest)]
    wide = "everyone" in other.cues or "every" in other.cues
    if not named or pair.covered(named, other.terms) == 1:
        return None
    others = [t for t in other.terms if t.concept not in concepts(limiting.terms) and not t.verb]
    same_place = [t for t in others if t.marker == named[0].marker and pair.weight(t.concept)]
    if named[0] in limiting.subject:
        same_place = [term for term in same_place if term in other.subject]
    if pair.actions_differ(*pair.ordered(limiting, other)):
        return None
    about = pair.strong(term for term in rest if not term.verb)
    if about and pair.covered(about, other.terms) < 0.5:
        return None
    if not (wide or same_place) or pair.fit(rest, other.terms) < 0.6:
        return None
    strength = pair.covered(rest, other.terms) * (0.9 if wide else 0.8)
    theirs = other.cues.get("everyone") or span_of(same_place or others or other.terms)
    cue, span = limiting.cues["only"], span_of(focus)
    return strength, (min(cue[0], span[0]), max(cue[1], span[1])), theirs


def _antonyms(pair: Pair, new: Clause, old: Clause) -> Iterator[Finding]:
    for ours in new.terms:
        if ours.concept in pair.old.concepts:
            continue
        opposites = {*pair.lexicon.opposites.get(ours.concept, ()), ours.undoes}
        for theirs in old.terms:
            if (
                (theirs.concept in opposites or theirs.undoes == ours.concept)
                and (ours.stance == AFFIRMED) == (theirs.stance == AFFIRMED)
                and theirs.concept not in pair.new.concepts
                and not (_modifies(ours, new) and _modifies(theirs, old))
            ):
                strength = pair.same_subject(new, old, {ours.concept, theirs.concept})
                if "default" in concepts(new.terms) ^ concepts(old.terms) and "can" in (
                    pair.said(new.cues.get("modal", (0, 0)), old.cues.get("modal", (0, 0)))
                ):
                    continue  # a default leaves room for what someone can choose
                here, there = pair.said(ours.span, theirs.span)
                reason = f"“{here}” here, “{there}” there."
                yield Finding("contradiction", strength, reason, [ours.span], [theirs.span])


def _modifies(term: Term, clause: Clause) -> bool:
    """In "public beta" and "private beta", the opposites name two things."""
    return term in clause.subject[:-1]


def _optional(pair: Pair, easing: Clause, other: Clause) -> _Clash | None:
    """ "Optional" against "must"."""
    eased = [term for term in easing.terms if term.concept in pair.lexicon.classes["optional"]]
    if not eased or "must" not in other.cues or other.negated or easing.negated:
        return None
    rest = [term for term in easing.terms if term not in eased]
    return pair.fit(rest, other.terms), span_of(eased), other.cues["must"]


_RULES = (
    (_denial, "{here} says “{restricting}”, and {there} goes ahead with it."),
    (_absence, "{here} goes without “{restricting}”, and {there} calls for it."),
    (_restriction, "{here} says “{restricting}”, and {there} says “{other}”."),
    (_optional, "{here} says “{restricting}”, and {there} says “{other}”."),
)


def find(pair: Pair) -> Iterator[Finding]:
    if _forbid_alike(pair):
        return
    for new, old in pair.clause_pairs():
        if timeline.disagreement(new, old) or number.disagreement(new, old):
            continue  # they speak of different times or amounts
        yield from _antonyms(pair, new, old)
        for rule, template in _RULES:
            for first, second in ((new, old), (old, new)):
                clash = rule(pair, first, second)
                if not clash or clash[0] < 0.3:
                    continue
                apart = concepts(_focus(first)) if rule is _restriction else ()
                if (
                    pair.scopes_differ(new, old, apart)
                    or pair.topics_differ(new, old, apart)
                    or _is_for_some(pair, first, second)
                ):
                    continue
                spans = clash[1:] if first is new else clash[:0:-1]
                said, places = pair.said(*spans), ("this one", "the earlier one")
                if first is old:
                    said, places = said[::-1], places[::-1]
                reason = template.format(
                    restricting=said[0], other=said[1], here=places[0].capitalize(), there=places[1]
                )
                yield Finding("contradiction", clash[0], reason, [spans[0]], [spans[1]])


def _forbid_alike(pair: Pair) -> bool:
    """Two prohibitions of one thing agree, whatever their other clauses mention."""
    return any(
        new.negated and old.negated and pair.fit(new.having(DENIED), old.having(DENIED)) > 0.6
        for new, old in pair.clause_pairs()
    )


def _is_for_some(pair: Pair, restricting: Clause, other: Clause) -> bool:
    """A ban under a condition that the other side never mentions is an exception, not a clash."""
    conditions = pair.strong(term for term in restricting.terms if term.conditional)
    return restricting.negated and bool(conditions) and pair.covered(conditions, other.terms) < 0.5
