"""Scores the check on cases that were set aside before tuning. Do not tune on them.

python -m tests.benchmarks.score_held_out
"""

from pathlib import Path

from tests.benchmarks.offline import score_cases

if __name__ == "__main__":
    print(score_cases(Path(__file__).parent / "held_out/cases.jsonl"))
