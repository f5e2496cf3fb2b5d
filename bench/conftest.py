"""Times our code beside its peers in one run, and prints the ratios."""

import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

ROWS, HEADLINES = pytest.StashKey[list](), pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption(
        "--data", type=Path, help="folder of real data sets (docs/results/benchmarks.md)"
    )


def pytest_configure(config):
    config.stash[ROWS], config.stash[HEADLINES] = [], {}


def best_time(call, seconds=0.5):
    """The fastest of as many calls as fit in `seconds`, and of at least one."""
    times = []
    while sum(times) < seconds:
        times.append(timeit.timeit(call, number=1))
    return min(times)


def peak_memory(call):
    """Bytes that Python, NumPy and our kernels hold at the peak; blind to a peer's own malloc."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def as_close(peers, data, value, ours, gap=1e-6):
    """Each peer at the loosest tolerance that brings it within `gap` of our objective.

    A peer that is still short after seconds is timed as it stands, which flatters it.
    """
    calls = {}
    with threadpool_limits(1):
        for name, make in peers.items():
            for tol in 10 ** -np.arange(0, 12, 0.5):
                start = time.perf_counter()
                if value(make(tol=tol).fit(*data)) <= ours * (1 + gap):
                    break
                if time.perf_counter() - start > 2.5:
                    name += ", not converged"
                    break
            calls[name] = partial(make(tol=tol).fit, *data)
    return calls


@pytest.fixture
def data(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs --data")
    return folder


@pytest.fixture
def note(request):
    """Adds a line of text to the summary, under this benchmark's name."""
    name = request.node.name.removeprefix("test_")
    return lambda text: request.config.stash[ROWS].append(f"{name:<52} {text}")


@pytest.fixture
def versus(request, benchmark, note):
    """`versus(ours, {"peer": call})` times each call and reports the fastest peer's ratio.

    `memory=True` adds the ratio of peak memory. `larger`, our call on ten times the input, adds
    the growth in time. Returns the ratio of times.
    """

    def compare(ours, peers, *, threads=1, memory=False, larger=None, quiet=False):
        with threadpool_limits(threads):
            rounds = max(1, min(1000, int(0.5 / best_time(ours, 0.01))))
            benchmark.pedantic(ours, rounds=rounds)
            seconds = benchmark.stats.stats.min
            times = {name: best_time(call) for name, call in peers.items()}
            peer = min(times, key=times.get)
            text = f"{times[peer] / seconds:7.1f}x  {seconds * 1e3:9.2f} ms  against {peer}"
            if memory:
                text += f"; {peak_memory(ours) / peak_memory(peers[peer]):.2f} of its memory"
            if larger:
                text += f"; {best_time(larger) / seconds:.1f}x the time at 10x the size"
        if request.node.get_closest_marker("headline"):
            request.config.stash[HEADLINES][request.node.name] = times[peer] / seconds
        if not quiet:
            note(text)
        return times[peer] / seconds

    return compare


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("speed: the fastest peer's time over ours")
    for row in config.stash[ROWS]:
        terminalreporter.write_line(row)
    for prefix, title in ("test_leur[", "headline LEUR fits"), ("", "headline fits"):
        if ratios := [r for name, r in config.stash[HEADLINES].items() if name.startswith(prefix)]:
            mean = np.exp(np.log(ratios).mean())
            terminalreporter.write_line(f"{len(ratios)} {title}: {mean:.1f}x (geometric mean)")
