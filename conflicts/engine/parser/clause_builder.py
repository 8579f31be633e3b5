"""Builds a clause from a run of lexemes."""

import re

from conflicts.engine.lexicon import Lexicon, listed
from conflicts.engine.parser.clauses import (
    AFFIRMED,
    DENIED,
    DROPPED,
    REJECTED,
    WITHOUT,
    Clause,
    Lexeme,
    Term,
)
from conflicts.engine.parser.quantities import Quantity
from conflicts.engine.parser.times import Moment, counts_something
from decisions.search.tokens import stem

_YEAR = re.compile(r"199[0-9]|20[0-9]{2}")


def _is_free_of(before: str) -> bool:
    """Whether "free" means "without" here: it does in "ad-free", but not in "always-free"."""
    adverbs = ("always-", "forever-", "permanently-", "totally-", "completely-", "entirely-")
    return before.endswith("-") and not before.lower().endswith(adverbs)


class _Builder:
    """Reads a clause left to right, tracking the scope of each cue word, such as "not"."""

    def __init__(self, text: str, lexemes: list[Lexeme], lexicon: Lexicon) -> None:
        self.text, self.lexemes, self.lexicon = text, lexemes, lexicon
        self.clause = Clause()
        self.phrase, self.marker, self.negations = 0, "", 0
        self.local = ""  # a stance that ends with its noun phrase
        self.local_terms = 0
        self.conditional = self.universal = self.has_verb = False
        self.titled = _is_title_case(text, lexemes)

    def build(self) -> Clause:
        for at, lexeme in enumerate(self.lexemes):
            if at == 0 and self._orders_an_end():
                self._cue(at, lexeme._replace(role="drop"))
            elif at == 0 and self._orders_a_ban():
                self._cue(at, lexeme._replace(role="not"))
            elif lexeme.role == "word":
                self._word(at, lexeme)
            elif lexeme.role == "move" and self._is_noun(at):
                self._word(at, lexeme._replace(key=stem(lexeme.key)))
            elif lexeme.value and self._is_part_of_name(at, lexeme):
                self._word(at, lexeme._replace(key=self.text[lexeme.start : lexeme.end]))
            elif lexeme.value is not None:
                self._value(at, lexeme.value)
            else:
                self._cue(at, lexeme)
        clause = self.clause
        # "Never merge what is not reviewed" asks for something, where one "not" would forbid it.
        clause.negated = self.negations == 1
        if self.negations > 1:
            for term in clause.having(DENIED, WITHOUT):
                term.stance = AFFIRMED
            clause.cues.setdefault("must", clause.cues["not"])
        return clause

    def _role(self, at: int) -> str:
        return self.lexemes[at].role if 0 <= at < len(self.lexemes) else ""

    def _orders_an_end(self) -> bool:
        """ "Cancel the lane" drops it. "Cancel by Friday" and "Close the pool in May" do not."""
        if self.lexemes[0].key not in self.lexicon.classes["ending"] or self._role(1) != "filler":
            return False
        return not any(lexeme.value or lexeme.role == "condition" for lexeme in self.lexemes)

    def _orders_a_ban(self) -> bool:
        """ "Block guests from the lab" forbids. "Block storage is slow" does not."""
        if self.titled or self.lexemes[0].key not in self.lexicon.classes["barring"]:
            return False
        return not any(lexeme.role in ("copula", "modal", "must") for lexeme in self.lexemes)

    def _is_noun(self, at: int) -> bool:
        """In "night shifts are short" nothing shifts: the verb is still to come."""
        if self.has_verb or self._role(at - 1) != "word":
            return False
        return any(later.role in ("copula", "modal") for later in self.lexemes[at + 1 : at + 4])

    def _is_part_of_name(self, at: int, lexeme: Lexeme) -> bool:
        """ "The 2024 budget" and "the SOC 2 audit" hold numbers that are no values."""
        value = lexeme.value
        if not isinstance(value, Quantity) or value.bound:
            return False
        if value.dimension == "version":
            before_verb = not self.has_verb and at + 1 < len(self.lexemes)
            return before_verb or self._role(at + 1) == "word"
        return value.dimension == "count" and self._is_year(at, lexeme)

    def _is_year(self, at: int, lexeme: Lexeme) -> bool:
        if not _YEAR.fullmatch(self.text, lexeme.start, lexeme.end):
            return False
        before = self.lexemes[at - 1].key if at else ""
        if before in listed("syntax", "determiner"):
            return True
        measures = self._role(at - 1) in ("copula", "colon") or before in listed(
            "syntax", "before an amount"
        )
        return not measures and not counts_something(self.text, lexeme.end)

    def _predicate_starts(self) -> None:
        if not self.has_verb and not self.conditional:
            self.has_verb = True
            terms = self.clause.terms
            self.clause.subject = [term for term in terms if term.phrase == terms[0].phrase]

    def _is_verb(self, at: int, lexeme: Lexeme) -> bool:
        if (
            at == 0
            and len(self.lexemes) > 2
            and self.lexemes[1].key in listed("syntax", "before an object")
        ):
            return True  # an imperative, even if the verb is unknown
        if lexeme.key not in self.lexicon.verbs:
            return False
        before, written = self._role(at - 1), self.text[lexeme.start : lexeme.end].lower()
        if before == "must" and self.lexemes[at - 1].key.startswith(("need", "requir")):
            return self.lexemes[at - 1].key.endswith(" to")
        if before in ("modal", "must", "copula") or (before == "not" and self.has_verb):
            return True
        if self._role(at + 1) in ("copula", "modal", "must") or (before == "only" and at == 1):
            return False  # "only owners can"
        if at == 0 or before in ("not", "stop", "colon"):
            noun_like = written.endswith(("s", "ing", "ion", "ment")) and not written.endswith("ss")
            return not noun_like
        if before == "word":
            return not self.has_verb and not self._verb_follows(at)
        if self.lexemes[at - 1].key == "to" and written[-1] == "s" and written[-2:] != "ss":
            return False  # "written to logs"
        return self.lexemes[at - 1].key in listed("syntax", "before a verb")

    def _verb_follows(self, at: int) -> bool:
        """Then this word is still part of the subject: "password reset links expire"."""
        for lexeme in self.lexemes[at + 1 : at + 4]:
            if lexeme.role != "word":
                return lexeme.role in ("copula", "modal", "must")
            if lexeme is self.lexemes[at + 1] and lexeme.key in self.lexicon.verbs:
                return True
        return False

    def _word(self, at: int, lexeme: Lexeme) -> None:
        verb = self._is_verb(at, lexeme)
        if verb:
            self._predicate_starts()
            self.phrase += 1
        written = self.text[lexeme.start : lexeme.end]
        if written.lower() == "free" and _is_free_of(self.text[: lexeme.start]):
            for term in self.clause.terms[-1:]:
                term.stance = WITHOUT
            return
        opens_with_name = at == 0 and self._role(1) in ("copula", "modal") and written[-1] != "s"
        capital = written[0].isupper() and (at > 0 or opens_with_name) and not self.titled
        stance = self.local or (DENIED if self.negations and not self.conditional else AFFIRMED)
        self.clause.terms.append(
            Term(
                lexeme.key,
                (lexeme.start, lexeme.end),
                self.phrase,
                "" if verb else self.marker,
                stance,
                self.conditional,
                verb,
                capital or (written[1:].lower() != written[1:] and not written[1:].isdigit()),
                written.isupper(),
                self.universal,
                written.endswith(("ed", "ly")) or (written[-1] == "s" and self._awaits_verb(at)),
                self.lexicon.undone_by(written),
            )
        )
        self.local_terms += not verb
        if verb:
            self.phrase += 1
            self.marker = "using" if lexeme.key == "use" and self.clause.subject else ""

    def _awaits_verb(self, at: int) -> bool:
        later = (lexeme.role for lexeme in self.lexemes[at + 1 : at + 3])
        return not self.has_verb and not {"copula", "modal", "must"}.intersection(later)

    def _value(self, at: int, value: Quantity | Moment) -> None:
        self.phrase += 1
        if isinstance(value, Moment):
            self.clause.moments += [] if self._is_old_value(at) else [value]
            return
        if value.dimension == "count":
            nouns = [p.key for p in self.lexemes[at + 1 : at + 3] if p.role == "word"]
            anyone = nouns and nouns[0] in self.lexicon.classes["people"]
            value.noun = " ".join(nouns) if self._role(at + 1) == "word" and not anyone else ""
        elif value.dimension == "version" and self._role(at - 1) == "word":
            value.noun = self.lexemes[at - 1].key
        if value.bound == "beyond" and self.negations == 1 and not self.conditional:
            value.bound, self.negations = "most", 0  # "must not be more than"
            for term in self.clause.having(DENIED):
                term.stance = AFFIRMED
        # "Alert when it takes over a second" sets an alarm, not the limit.
        if not self._is_old_value(at) and not (value.bound == "beyond" and self.conditional):
            self.clause.quantities.append(value)

    def _is_old_value(self, at: int) -> bool:
        """The first of "from 14 to 30 days", or what follows "instead of"."""
        keys = [lexeme.key for lexeme in self.lexemes[max(0, at - 1) : at + 3]]
        return self.local == REJECTED or (keys[0] == "from" and "to" in keys and at > 1)

    def _cue(self, at: int, lexeme: Lexeme) -> None:
        role, cues = lexeme.role, self.clause.cues
        if role == "filler":
            self.phrase += self._role(at - 1) == "word"
            self.marker = "about" if lexeme.key == "about" else self.marker
            return
        self.phrase += 1
        self.universal = role == "every"
        if self.local_terms and role not in ("and", "every") and lexeme.key != "of":
            self.local, self.local_terms = "", 0
        if role == "move" and self.local == REJECTED:
            return  # "no change"
        if role == "not":
            self._negation(at, lexeme)
        elif role in ("drop", "replace", "move"):
            self._change(at, lexeme)
        elif role in ("without", "instead"):
            self.local, self.local_terms = WITHOUT if role == "without" else REJECTED, 0
            self.negations += role == "without" and self.negations == 1 and lexeme.key != "non"
        elif role in ("copula", "modal", "must"):
            self._predicate_starts()
            self.marker = "is" if role == "copula" else ""
        elif role in ("condition", "relative"):
            self.conditional, self.marker = True, "if"
        elif role in ("comma", "colon"):
            self.conditional = self.conditional and self.has_verb
            self.marker = "is" if role == "colon" else ""
        elif role in ("preposition", "away", "towards", "before", "after"):
            self._preposition(lexeme)
        cues.setdefault(role, (lexeme.start, lexeme.end))

    def _negation(self, at: int, lexeme: Lexeme) -> None:
        if self._role(at + 1) == "only":
            return
        if (
            at
            and self.lexemes[at - 1].key in listed("syntax", "ability")
            and lexeme.key in listed("syntax", "forbidding")
        ):
            self._word(at, lexeme._replace(key=stem(lexeme.key)))  # "managers can ban a member"
            return
        if (
            lexeme.key in listed("syntax", "bare negation")
            and self._role(at - 1) in ("comma", "and", "but")
            and at > 1
        ):
            self.local, self.local_terms = REJECTED, 0
        elif self.conditional and not self.negations:
            self.local, self.local_terms = WITHOUT, 0
        elif lexeme.key not in listed("syntax", "further negation") or not self.negations:
            if self.clause.terms:
                self._predicate_starts()
            self.negations += 1
            if self._role(at - 1) == "copula" and self._role(at + 1) != "word":
                self._set_stance_so_far(DENIED)  # "Pets are banned"

    def _change(self, at: int, lexeme: Lexeme) -> None:
        active = lexeme.key == "no longer" or lexeme.key.split()[0].endswith("ing")
        passive = self._role(at - 1) == "copula" and not active
        ability = any(earlier.key in listed("syntax", "ability") for earlier in self.lexemes[:at])
        permitted = any(term.concept in listed("syntax", "permits") for term in self.clause.terms)
        if self.conditional or self.negations or ability or permitted:  # an action, not a decision
            self._word(at, Lexeme("word", lexeme.key[:5], lexeme.start, lexeme.end))
            return
        self._predicate_starts()
        self.marker = ""
        if lexeme.role == "move":
            return
        if passive:
            self._set_stance_so_far(DROPPED)
        else:
            self.local, self.local_terms = DROPPED, 0

    def _set_stance_so_far(self, stance: str) -> None:
        for term in self.clause.subject:
            term.stance = stance

    def _preposition(self, lexeme: Lexeme) -> None:
        self.marker = "to" if lexeme.role == "towards" else lexeme.key
        leaving = lexeme.role == "away" or lexeme.key == "from"
        if leaving and "move" in self.clause.cues:
            self.local, self.local_terms, self.marker = DROPPED, 0, "from"


def _is_title_case(text: str, lexemes: list[Lexeme]) -> bool:
    initials = [text[lexeme.start] for lexeme in lexemes if lexeme.role == "word"]
    return len(initials) > 3 and not any(map(str.islower, initials))


def clause_of(text: str, lexemes: list[Lexeme], lexicon: Lexicon) -> Clause:
    return _Builder(text, lexemes, lexicon).build()
