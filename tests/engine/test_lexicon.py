from collections import defaultdict
from pathlib import Path

from conflicts.engine import lexicon
from decisions.search.tokens import stems


def test_no_stem_joins_two_starter_groups():
    """ "Purchaser" and "purchase" share a stem, and would make "customer" a synonym of "buy"."""
    groups = defaultdict(set)
    for name in ("synonyms", "abbreviations"):
        text = (Path(lexicon.__file__).parent / f"data/{name}.txt").read_text("utf-8")
        for line in (line for line in text.splitlines() if not line.startswith("#")):
            for phrase in line.split(","):
                groups[tuple(stems(phrase))].add(line)
    assert len(groups) > 300
    assert [lines for lines in groups.values() if len(lines) > 1] == []
