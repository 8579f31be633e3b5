"""Seeded, made-up decisions whose words are as unevenly common as real ones."""

import json
import random
from datetime import date, timedelta
from itertools import accumulate, product

_THINGS = (
    "invoice trial export webhook session report upload dashboard workspace seat coupon backup "
    "audit alert token digest search import calendar comment template refund payout ticket"
)
# An entry with one of these tags is in that domain, once a project has it.
DOMAINS = _THINGS.split()[:8]
_SHAPES = (
    "Keep {a} {b} records for {n} days",
    "The {a} {b} is limited to {n} MB",
    "Use {C} for the {a} {b}",
    "Never share the {a} {b} with {c} partners",
    "Only admins can edit the {a} {b}",
    "Launch the {a} {b} in Q{q}",
    "Drop the {a} {b} from the {c} page",
    "{A} {b} reviews are mandatory",
)
_SYLLABLES = [a + b for a, b in product("bdfgklmnprstvz", "aeiou")]
_RARE = ["".join(parts) + "x" for parts in product(_SYLLABLES[::2], repeat=3)][::2]
_WORDS = _THINGS.split() + random.Random(0).sample(_RARE, len(_RARE))
_ZIPF = list(accumulate(1 / (rank + 8) for rank in range(len(_WORDS))))


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def words(self, count):
        return self.random.choices(_WORDS, cum_weights=_ZIPF, k=count)

    def what(self):
        a, b, c = self.words(3)
        numbers = {"n": self.random.randint(2, 90), "q": self.random.randint(1, 4)}
        shape = self.random.choice(_SHAPES)
        return shape.format(a=a, b=b, c=c, A=a.title(), C=c.title(), **numbers)

    def why(self):
        return "The {} {} showed that {} and {} need a {} {} before the {} of {}.".format(
            *self.words(8)
        )

    def decisions(self, count):
        """Spread over five years; one in twenty replaces an earlier one."""
        for n in range(count):
            line = {
                "type": "decision",
                "id": f"OLD-{n}",
                "what": self.what(),
                "why": self.why(),
                "confidence": "medium",
                "timestamp": str(date(2020, 1, 1) + timedelta(days=1825 * n // count)),
                "source": "api",
                "tags": self.random.sample(_WORDS[:24], 2),
            }
            yield line | ({"supersedes": [f"OLD-{n - 13}"]} if n % 20 == 19 else {})


def write_ledger(path, count, seed=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(json.dumps(line) + "\n" for line in Writer(seed).decisions(count))
    return path
