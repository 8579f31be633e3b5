"""A cheap test of whether two statements could clash, for callers with very many pairs."""

import re
from functools import lru_cache

from conflicts.engine.lexicon import Lexicon, labelled
from conflicts.engine.reading.units import NUMBER_WORDS, PERIODS
from decisions.text.tokens import is_unspaced, stem, stems

# What a statement holds that could clash. All but the last need a partner with the same sign.
_VALUE, _CHOICE, _NAME, _ORDER, DEFINITION, _STANCE = 1, 2, 4, 8, 16, 32
_ROLES = dict.fromkeys(("not", "without", "only", "drop", "replace", "move", "instead"), _STANCE)
_ROLES |= dict.fromkeys(("before", "after", "first"), _ORDER)
_TIMES = (
    "january february march april may june july august september october november december monday "
    "tuesday wednesday thursday friday saturday sunday noon midnight twice half"
)
_DEFINING = re.compile(
    r" (?:means?|refers? to|defined as|we define|counts? as"
    r"|(?:is|are) (?:an?|any\w*|some\w+|one|those)) "
)


@lru_cache(maxsize=16)
def _by_stem(lexicon: Lexicon) -> dict[str, int]:
    signs = dict.fromkeys(map(stem, [*NUMBER_WORDS, *PERIODS, *_TIMES.split()]), _VALUE)
    for concept in (*lexicon.rival_groups, *lexicon.opposites):
        forms = lexicon.forms[concept]
        signs |= {
            max(form, key=len): _CHOICE
            for form in forms
            if len(form) == 1 or concept in lexicon.opposites
        }
    signs |= dict.fromkeys(lexicon.classes["barring"], _STANCE)
    for role, phrases in labelled("grammar"):
        if sign := _ROLES.get(role):
            signs |= {stem(max(phrase.split(), key=len)): sign for phrase in phrases}
    return signs


@lru_cache(maxsize=4096)
def signs_of(text: str, lexicon: Lexicon) -> int:
    known, signs = _by_stem(lexicon), _VALUE * is_unspaced(text)
    for word in stems(text, lexicon.language):
        signs |= (
            _VALUE if word[0].isdigit() or word in ("q1", "q2", "q3", "q4") else known.get(word, 0)
        )
    named = text[1:] != text[1:].lower()
    return signs | _NAME * named | DEFINITION * bool(_DEFINING.search(text, 0, 80))


def may_clash(a: int, b: int, shared: float) -> bool:
    """`shared` is the share of their words that the two have in common."""
    if (
        a & b & (DEFINITION | _CHOICE)
        or (a & _STANCE and b & _CHOICE)
        or (b & _STANCE and a & _CHOICE)
    ):
        return True
    if a & b & (_VALUE | _NAME) or (a ^ b) & _STANCE:
        return shared >= 0.55
    return bool(a & b & _ORDER) and shared >= 0.85
