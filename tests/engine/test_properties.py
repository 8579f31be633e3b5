import json
import os
import subprocess
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from conflicts.engine.training.memory_ledger import MemoryLedger
from decisions.ledger.derive import rebuild
from tests.support.api import Api
from tests.support.factories import ProjectFactory

_WORDS = (
    "the trial lasts 14 30 days a month not only admins everyone can drop move from to React Vue "
    "Friday Q2 May before after without means is $ % at most , ; : - every free paid plan 七天 "
    '退款 1.2.3 half v1 instead of optional must " İ ß 0 twice per '
    "so let's it shut down block unpaid shifts also"
)
sentences = st.lists(st.sampled_from(_WORDS.split()), min_size=1, max_size=12).map(" ".join)
_SCRIPT = """
import json, sys
from conflicts.engine.training.memory_ledger import MemoryLedger
ledger = MemoryLedger()
for text in json.load(sys.stdin):
    print(ledger.check(text))
    ledger.add(text)
"""


@settings(max_examples=400)
@given(st.lists(sentences | st.text(max_size=30), min_size=2, max_size=4))
def test_any_text_gives_a_well_formed_answer(texts):
    ledger = MemoryLedger()
    for text in texts:
        for match in ledger.check(text).matches:
            assert 0 <= match.score <= 1
            assert bool(match.severity) == match.warns
            assert all(0 <= a < b <= len(text) for a, b in match.proposal_spans)
            assert all(0 <= a < b <= len(match.earlier.what) for a, b in match.earlier_spans)
        ledger.add(text)


@settings(max_examples=3)
@given(st.lists(sentences, min_size=60, max_size=60))
def test_every_process_gives_the_same_answer(texts):
    answers = {
        subprocess.check_output(
            [sys.executable, "-c", _SCRIPT],
            input=json.dumps(texts).encode(),
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=Path(__file__).parents[2],
        )
        for seed in "123"
    }
    assert len(answers) == 1


@settings(max_examples=10)
@given(st.lists(sentences, min_size=3, max_size=10))
def test_a_rebuild_changes_no_answer(member, texts):
    project = ProjectFactory()
    api = Api(project, member(project, "admin"))
    ids = [api.decide(text) for text in texts[1:]]
    api.decide(texts[0], supersedes=ids[0])
    before = [api.check(text) for text in texts]
    rebuild(project)
    assert [api.check(text) for text in texts] == before
