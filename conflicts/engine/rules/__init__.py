"""The rules. Each is one named test on a pair of statements, with its own examples."""

from conflicts.engine.rules import opposites, prohibition, reversal, rival, technical, timing
from conflicts.engine.rules.changed_qualifier import CHANGED_QUALIFIER
from conflicts.engine.rules.different_definition import DIFFERENT_DEFINITION
from conflicts.engine.rules.different_number import DIFFERENT_NUMBER
from conflicts.engine.rules.duplicate import DUPLICATE

# The more specific come first: of two rules that both warn, the earlier is reported.
RULES = (
    technical.LISTED_INCOMPATIBLE,
    technical.NEEDS_RULED_OUT,
    technical.BEYOND_LIMIT,
    technical.EXCLUDING_NEEDS,
    DIFFERENT_DEFINITION,
    reversal.PICKS_REJECTED,
    reversal.DROPS_CHOICE,
    reversal.RESTORES_DROPPED,
    DIFFERENT_NUMBER,
    timing.INSIDE_FREEZE,
    timing.DIFFERENT_TIME,
    timing.OPPOSITE_ORDER,
    opposites.OPPOSITE_WORDS,
    opposites.UNDOING_PREFIX,
    opposites.MAKES_OPTIONAL,
    prohibition.DOES_FORBIDDEN,
    prohibition.GOES_WITHOUT,
    prohibition.BREAKS_ONLY,
    rival.KNOWN_RIVAL,
    rival.DIFFERENT_NAME,
    rival.DIFFERENT_OWNER,
    CHANGED_QUALIFIER,
    DUPLICATE,
)
