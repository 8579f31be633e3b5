"""ONNX Runtime sessions and tokenisers. Import this only if the `meaning` extra is installed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import onnxruntime
from tokenizers import Tokenizer, Truncation

_MOST_THREADS = 4  # a short text keeps no more than this busy
_ERRORS_ONLY = 3
# No token is this long, so text beyond it would be cut off anyway, after the work of reading it.
_CHARACTERS_A_TOKEN = 16


def usable_cpus(root: Path = Path("/")) -> int:
    """`os.cpu_count` counts the machine's, even under `taskset` or a container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min([allowed or 1, *_cpu_quotas(root)])))


def _cpu_quotas(root: Path) -> Iterator[float]:
    """In CPUs, of this process's control groups and those above them, in version 1 or 2."""
    groups = []
    with suppress(OSError):
        groups = (root / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, path in (line.split(":", 2) for line in groups):
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / group
            with suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = " ".join((folder / name).read_text() for name in names).split()
                if int(quota) > 0:
                    yield int(quota) / int(period)


def open_session(graph: Path) -> onnxruntime.InferenceSession:
    """Call after any fork: a session's threads do not survive one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(_MOST_THREADS, usable_cpus())
    options.log_severity_level = _ERRORS_ONLY
    # Idle threads would otherwise spin on the cores that the other workers need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class TokenReader:
    def __init__(self, file: Path, most_tokens: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(file)).compile()
        self._most_tokens = most_tokens

    def ids(self, *texts: str) -> list[int]:
        """Token ids of one text or a pair. Unpadded, so that results do not depend on a batch."""
        cut = [
            text[: self._most_tokens * _CHARACTERS_A_TOKEN].encode(errors="replace").decode()
            for text in texts
        ]
        return self._tokenizer.encode(
            cut if len(cut) > 1 else cut[0],
            encode_special_tokens=True,  # a typed "[SEP]" is text
            padding=None,
            truncation=Truncation(self._most_tokens),
        ).ids
