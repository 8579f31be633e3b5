import ast
import re
from pathlib import Path

import pytest

from conflicts.engine import rules
from conflicts.engine.evidence import may_fire, pair_of, rule_evidence, triggered, triggers_of_entry
from conflicts.engine.rules import RULES
from conflicts.engine.setup import CHECK, Setup
from conflicts.engine.training.memory_ledger import DEFAULTS, MemoryLedger
from conflicts.engine.types import Text
from conflicts.kinds import KINDS

ROOT = Path(__file__).parents[2]


def examples(which):
    return [
        pytest.param(rule, example, id=f"{rule.id}-{number}")
        for rule in RULES
        for number, example in enumerate(getattr(rule, which))
    ]


def pair_for(rule, example):
    earlier, proposal = (Text(side) if isinstance(side, str) else side for side in example)
    return pair_of(proposal, earlier, Setup(DEFAULTS | rule.example_settings).vocabulary())


def fired(rule, example):
    """On the closest entry, where the rules are readiest to warn."""
    finding = rule_evidence(pair_for(rule, example), "normal", CHECK.closest_bonus)
    return finding and finding.rule


@pytest.mark.parametrize(("rule", "example"), examples("warns"))
def test_an_example_fires_its_own_rule(rule, example):
    assert fired(rule, example) == rule.id


@pytest.mark.parametrize(("rule", "example"), examples("quiet"))
def test_a_quiet_example_gets_no_warning(rule, example):
    assert fired(rule, example) in {None, "duplicate"} - {rule.id}


@pytest.mark.parametrize(("rule", "example"), examples("warns"))
def test_an_example_passes_its_trigger(rule, example):
    pair = pair_for(rule, example)
    signs = [triggers_of_entry(entry, pair.lexicon) for entry in (pair.proposal, pair.earlier)]
    assert rule in triggered(*signs)
    shorter = min(pair.total(side.concepts) for side in (pair.new, pair.old))
    needs_no_shared_words = pair.earlier.alternatives or rule.kind == "duplicate"
    assert needs_no_shared_words or may_fire(*signs, pair.shared / shorter)


def test_plain_statements_trigger_nothing():
    pair = pair_for(RULES[0], ("Wardens sweep the hall", "Wardens polish the hall"))
    signs = [triggers_of_entry(entry, pair.lexicon) for entry in (pair.proposal, pair.earlier)]
    assert not may_fire(*signs, 1)


def test_each_rule_has_its_own_id_a_known_kind_and_examples():
    assert len({rule.id for rule in RULES}) == len(RULES)
    assert all(rule.kind in {*KINDS, "duplicate"} and rule.warns and rule.quiet for rule in RULES)


def test_no_function_in_a_rule_holds_an_unnamed_number():
    unnamed = [
        (path.name, node.lineno)
        for path in Path(rules.__file__).parent.glob("*.py")
        for function in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(function, ast.FunctionDef)
        for statement in function.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and type(node.value) in (int, float)
        if node.value not in (0, 1)
    ]
    assert unnamed == []


def documented():
    section = (ROOT / "docs/tuning.md").read_text("utf-8").split("## Kinds")[1].split("\n## ")[0]
    return re.findall(r"^\| `([\w-]+)` \| `(\w+)` \| (.+) \| (.+) \|$", section, re.MULTILINE)


@pytest.mark.parametrize(("rule", "kind", "earlier", "proposal"), documented())
def test_an_example_in_the_docs_gives_its_kind(rule, kind, earlier, proposal):
    ledger = MemoryLedger()
    ledger.add(earlier)
    ledger.add("Lock the stockroom at dusk")
    first = ledger.check(proposal).matches[0]
    assert (first.rule, first.kind, first.warns) == (rule, kind, kind != "duplicate")


def test_the_docs_show_every_rule_for_decisions():
    for_plans = {rule.id for rule in RULES if rule in vars(rules.technical).values()}
    assert {row[0] for row in documented()} == {rule.id for rule in RULES} - for_plans


@pytest.mark.parametrize(
    ("kind", "clashes"), [("forever-free", True), ("totally-free", True), ("ad-free", False)]
)
def test_free_after_an_adverb_is_a_price_and_after_a_noun_an_absence(kind, clashes):
    sides = Text(f"Launch a {kind} plan"), Text("No free plan")
    pair = pair_of(*sides, Setup(DEFAULTS).vocabulary())
    assert bool(rule_evidence(pair, "normal", CHECK.closest_bonus)) == clashes
