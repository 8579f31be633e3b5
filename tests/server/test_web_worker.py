"""The web worker's threads."""

import threading

import pytest

from irp_site.server.web_worker import LifoThreadPool


def test_tasks_in_a_row_stay_on_one_thread_after_a_burst():
    pool, together = LifoThreadPool(3), threading.Barrier(3, timeout=10)
    for future in [pool.submit(together.wait) for _ in range(3)]:
        future.result(10)
    assert len({pool.submit(threading.get_ident).result(10) for _ in range(10)}) == 1


def test_tasks_beyond_the_threads_wait_their_turn_even_behind_a_failure():
    pool, release, done = LifoThreadPool(1), threading.Event(), []
    pool.submit(release.wait, 10)
    failing = pool.submit(int, "one")
    later = [pool.submit(done.append, n) for n in range(3)]
    assert not done
    release.set()
    later[-1].result(10)
    assert done == [0, 1, 2]
    with pytest.raises(ValueError, match="one"):
        failing.result()
