"""Reads a run of pieces into a clause."""

import re

from conflicts.engine.lexicon import Lexicon, listed
from conflicts.engine.parser.clauses import (
    AFFIRMED,
    DENIED,
    DROPPED,
    REJECTED,
    WITHOUT,
    Clause,
    Piece,
    Term,
)
from conflicts.engine.parser.quantities import Quantity
from conflicts.engine.parser.times import Moment, counts_something
from decisions.search.tokens import stem

_YEAR = re.compile(r"199[0-9]|20[0-9]{2}")


class _Builder:
    """Reads a clause left to right, carrying the reach of each cue."""

    def __init__(self, text: str, pieces: list[Piece], lexicon: Lexicon) -> None:
        self.text, self.pieces, self.lexicon = text, pieces, lexicon
        self.clause = Clause()
        self.phrase, self.marker, self.negations = 0, "", 0
        self.local = ""  # a stance that ends with its noun phrase
        self.local_terms = 0
        self.conditional = self.universal = self.has_verb = False
        self.titled = _is_title_case(text, pieces)

    def build(self) -> Clause:
        for at, piece in enumerate(self.pieces):
            if at == 0 and self._orders_an_end():
                self._cue(at, piece._replace(role="drop"))
            elif at == 0 and self._orders_a_ban():
                self._cue(at, piece._replace(role="not"))
            elif piece.role == "word":
                self._word(at, piece)
            elif self._is_noun(at, piece):
                self._word(at, piece._replace(key=stem(piece.key)))
            elif self._is_part_of_name(at, piece):
                self._word(at, piece._replace(key=self.text[piece.start : piece.end]))
            elif piece.value is not None:
                self._value(at, piece.value)
            else:
                self._cue(at, piece)
        clause = self.clause
        # "Never merge what is not reviewed" asks for something, where one "not" would forbid it.
        clause.negated = self.negations == 1
        for term in clause.terms:
            if self.negations > 1 and term.stance in (DENIED, WITHOUT):
                term.stance = AFFIRMED
        if self.negations > 1:
            clause.cues.setdefault("must", clause.cues["not"])
        return clause

    def _role(self, at: int) -> str:
        return self.pieces[at].role if 0 <= at < len(self.pieces) else ""

    def _orders_an_end(self) -> bool:
        """ "Cancel the lane" drops it. "Cancel by Friday" and "Close the pool in May" do not."""
        dated = any(piece.value or piece.role == "condition" for piece in self.pieces)
        ending = self.pieces[0].key in self.lexicon.classes["ending"]
        return ending and self._role(1) == "filler" and not dated

    def _orders_a_ban(self) -> bool:
        """ "Block guests from the lab" forbids. "Block storage is slow" does not."""
        if self.titled or self.pieces[0].key not in self.lexicon.classes["barring"]:
            return False
        return not any(piece.role in ("copula", "modal", "must") for piece in self.pieces)

    def _is_noun(self, at: int, piece: Piece) -> bool:
        """In "night shifts are short" nothing shifts: the verb is still to come."""
        if piece.role != "move" or self.has_verb or self._role(at - 1) != "word":
            return False
        return any(later.role in ("copula", "modal") for later in self.pieces[at + 1 : at + 4])

    def _is_part_of_name(self, at: int, piece: Piece) -> bool:
        """ "The 2024 budget" and "the SOC 2 audit" hold numbers that are no values."""
        value = piece.value
        if not isinstance(value, Quantity) or value.bound:
            return False
        if value.dimension == "version":
            before_verb = not self.has_verb and at + 1 < len(self.pieces)
            return before_verb or self._role(at + 1) == "word"
        return value.dimension == "count" and self._is_year(at, piece)

    def _is_year(self, at: int, piece: Piece) -> bool:
        if not _YEAR.fullmatch(self.text, piece.start, piece.end):
            return False
        before = self.pieces[at - 1].key if at else ""
        if before in listed("syntax", "determiner"):
            return True
        measures = self._role(at - 1) in ("copula", "colon") or before in listed(
            "syntax", "before an amount"
        )
        return not measures and not counts_something(self.text, piece.end)

    def _predicate_starts(self) -> None:
        if not self.has_verb and not self.conditional:
            self.has_verb = True
            terms = self.clause.terms
            self.clause.subject = [term for term in terms if term.phrase == terms[0].phrase]

    def _is_verb(self, at: int, piece: Piece) -> bool:
        if (
            at == 0
            and len(self.pieces) > 2
            and self.pieces[1].key in listed("syntax", "before an object")
        ):
            return True  # an order, whatever its verb
        if piece.key not in self.lexicon.verbs:
            return False
        before, written = self._role(at - 1), self.text[piece.start : piece.end].lower()
        if before == "must" and self.pieces[at - 1].key.startswith(("need", "requir")):
            return self.pieces[at - 1].key.endswith(" to")
        if before in ("modal", "must", "copula") or (before == "not" and self.has_verb):
            return True
        if self._role(at + 1) in ("copula", "modal", "must") or (before == "only" and at == 1):
            return False  # "only owners can"
        if at == 0 or before in ("not", "stop", "colon"):
            noun_like = written.endswith(("s", "ing", "ion", "ment")) and not written.endswith("ss")
            return not noun_like
        if before == "word":
            return not self.has_verb and not self._verb_follows(at)
        if self.pieces[at - 1].key == "to" and written[-1] == "s" and written[-2:] != "ss":
            return False  # "written to logs"
        return self.pieces[at - 1].key in listed("syntax", "before a verb")

    def _verb_follows(self, at: int) -> bool:
        """Then this word is still part of the subject: "password reset links expire"."""
        for piece in self.pieces[at + 1 : at + 4]:
            if piece.role != "word":
                return piece.role in ("copula", "modal", "must")
            if piece is self.pieces[at + 1] and piece.key in self.lexicon.verbs:
                return True
        return False

    def _word(self, at: int, piece: Piece) -> None:
        verb = self._is_verb(at, piece)
        if verb:
            self._predicate_starts()
            self.phrase += 1
        written = self.text[piece.start : piece.end]
        if written.lower() == "free" and self.text[piece.start - 1 : piece.start] == "-":
            for term in self.clause.terms[-1:]:
                term.stance = WITHOUT
            return
        opens_with_name = at == 0 and self._role(1) in ("copula", "modal") and written[-1] != "s"
        capital = written[0].isupper() and (at > 0 or opens_with_name) and not self.titled
        stance = self.local or (DENIED if self.negations and not self.conditional else AFFIRMED)
        self.clause.terms.append(
            Term(
                piece.key,
                (piece.start, piece.end),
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
            self.marker = "using" if piece.key == "use" and self.clause.subject else ""

    def _awaits_verb(self, at: int) -> bool:
        later = (piece.role for piece in self.pieces[at + 1 : at + 3])
        return not self.has_verb and not {"copula", "modal", "must"}.intersection(later)

    def _value(self, at: int, value: Quantity | Moment) -> None:
        self.phrase += 1
        if isinstance(value, Moment):
            self.clause.moments += [] if self._is_old_value(at) else [value]
            return
        if value.dimension == "count":
            nouns = [p.key for p in self.pieces[at + 1 : at + 3] if p.role == "word"]
            anyone = nouns and nouns[0] in self.lexicon.classes["people"]
            value.noun = " ".join(nouns) if self._role(at + 1) == "word" and not anyone else ""
        elif value.dimension == "version" and self._role(at - 1) == "word":
            value.noun = self.pieces[at - 1].key
        if value.bound == "beyond" and self.negations == 1 and not self.conditional:
            value.bound, self.negations = "most", 0  # "must not be more than"
            for term in self.clause.having(DENIED):
                term.stance = AFFIRMED
        # "Alert when it takes over a second" sets an alarm, not the limit.
        if not self._is_old_value(at) and not (value.bound == "beyond" and self.conditional):
            self.clause.quantities.append(value)

    def _is_old_value(self, at: int) -> bool:
        """The first of "from 14 to 30 days", or what follows "instead of"."""
        keys = [piece.key for piece in self.pieces[max(0, at - 1) : at + 3]]
        return self.local == REJECTED or (keys[0] == "from" and "to" in keys and at > 1)

    def _cue(self, at: int, piece: Piece) -> None:
        role, cues = piece.role, self.clause.cues
        if role == "filler":
            self.phrase += self._role(at - 1) == "word"
            self.marker = "about" if piece.key == "about" else self.marker
            return
        self.phrase += 1
        self.universal = role == "every"
        if self.local_terms and role not in ("and", "every") and piece.key != "of":
            self.local, self.local_terms = "", 0
        if role == "move" and self.local == REJECTED:
            return  # "no change"
        if role == "not":
            self._negation(at, piece)
        elif role in ("drop", "replace", "move"):
            self._change(at, piece)
        elif role in ("without", "instead"):
            self.local, self.local_terms = WITHOUT if role == "without" else REJECTED, 0
            self.negations += role == "without" and self.negations == 1 and piece.key != "non"
        elif role in ("copula", "modal", "must"):
            self._predicate_starts()
            self.marker = "is" if role == "copula" else ""
        elif role in ("condition", "relative"):
            self.conditional, self.marker = True, "if"
        elif role in ("comma", "colon"):
            self.conditional = self.conditional and self.has_verb
            self.marker = "is" if role == "colon" else ""
        elif role in ("preposition", "away", "towards", "before", "after"):
            self._preposition(piece)
        cues.setdefault(role, (piece.start, piece.end))

    def _negation(self, at: int, piece: Piece) -> None:
        if self._role(at + 1) == "only":
            return
        if (
            at
            and self.pieces[at - 1].key in listed("syntax", "ability")
            and piece.key in listed("syntax", "forbidding")
        ):
            self._word(at, piece._replace(key=stem(piece.key)))  # "managers can ban a member"
            return
        if (
            piece.key in listed("syntax", "bare negation")
            and self._role(at - 1) in ("comma", "and", "but")
            and at > 1
        ):
            self.local, self.local_terms = REJECTED, 0
        elif self.conditional and not self.negations:
            self.local, self.local_terms = WITHOUT, 0
        elif piece.key not in listed("syntax", "further negation") or not self.negations:
            if self.clause.terms:
                self._predicate_starts()
            self.negations += 1
            if self._role(at - 1) == "copula" and self._role(at + 1) != "word":
                self._set_stance_so_far(DENIED)  # "Pets are banned"

    def _change(self, at: int, piece: Piece) -> None:
        active = piece.key == "no longer" or piece.key.split()[0].endswith("ing")
        passive = self._role(at - 1) == "copula" and not active
        ability = any(earlier.key in listed("syntax", "ability") for earlier in self.pieces[:at])
        permitted = any(term.concept in listed("syntax", "permits") for term in self.clause.terms)
        if self.conditional or self.negations or ability or permitted:  # an action, not a decision
            self._word(at, Piece("word", piece.key[:5], piece.start, piece.end))
            return
        self._predicate_starts()
        self.marker = ""
        if piece.role == "move":
            return
        if passive:
            self._set_stance_so_far(DROPPED)
        else:
            self.local, self.local_terms = DROPPED, 0

    def _set_stance_so_far(self, stance: str) -> None:
        for term in self.clause.subject:
            term.stance = stance

    def _preposition(self, piece: Piece) -> None:
        self.marker = "to" if piece.role == "towards" else piece.key
        leaving = piece.role == "away" or piece.key == "from"
        if leaving and "move" in self.clause.cues:
            self.local, self.local_terms, self.marker = DROPPED, 0, "from"


def _is_title_case(text: str, pieces: list[Piece]) -> bool:
    words = [piece for piece in pieces if piece.role == "word"]
    return len(words) > 3 and all(not text[piece.start].islower() for piece in words)


def clause_of(text: str, pieces: list[Piece], lexicon: Lexicon) -> Clause:
    return _Builder(text, pieces, lexicon).build()
