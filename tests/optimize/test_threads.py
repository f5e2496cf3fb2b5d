import threading
import time

import pytest

from unsure_learn.optimize.threads import Workers


def test_results_keep_their_order_and_nested_maps_stay_in_their_thread():
    def task(i):
        time.sleep(0.01)
        return i, threading.get_ident(), workers.map(lambda _: threading.get_ident(), range(3))

    with Workers(3) as workers:
        for _ in range(2):
            results = workers.map(task, range(9))
            assert [i for i, _, _ in results] == list(range(9))
            assert all(inner == [thread] * 3 for _, thread, inner in results)
            assert 1 < len({thread for _, thread, _ in results}) <= 3


@pytest.mark.parametrize("bad", [0, 1, 2])
def test_an_error_in_any_thread_is_raised_and_stops_the_rest(bad):
    started = []

    def task(i):
        started.append(i)
        time.sleep(0.01)
        return 1 / (i - bad)

    with Workers(2) as workers, pytest.raises(ZeroDivisionError):
        workers.map(task, range(100))
    assert len(started) < 100
