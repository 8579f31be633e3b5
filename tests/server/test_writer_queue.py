import time
from contextlib import ExitStack

import pytest

from irp_site.server import write_queue
from irp_site.server.write_queue import MOST_WAITING, STALLED_AFTER_SECONDS, LockBusy, WriterQueues


def test_only_so_many_may_wait_long_and_places_come_back():
    queues = WriterQueues()
    for _ in range(2):
        with ExitStack() as waiting:
            deadlines = [waiting.enter_context(queues.turn(n)) for n in range(MOST_WAITING + 1)]
            assert deadlines[-1] <= time.monotonic() + STALLED_AFTER_SECONDS
            assert deadlines[-1] < min(deadlines[:-1])


def test_a_writer_behind_one_that_never_gets_the_lock_gives_up(monkeypatch):
    monkeypatch.setattr(write_queue, "WAIT_SECONDS", 0.01)
    queues = WriterQueues()
    with queues.turn("acme"), pytest.raises(LockBusy), queues.turn("acme"):
        pass
