"""Scores the check on model-written, model-labelled cases that are there to be studied.

python -m tests.benchmarks.score_practice
"""

from pathlib import Path

from tests.benchmarks.offline import score_cases

if __name__ == "__main__":
    for path in sorted((Path(__file__).parent / "practice").glob("*.jsonl")):
        print(path.stem, score_cases(path))
