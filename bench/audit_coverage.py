"""How often a session's estimated accuracy holds the truth, with simulated labellers.

python -m bench.audit_coverage [--strategies coach balt] [--seeds 10]
"""

import argparse
from itertools import product

import numpy as np

from bench.balt_paper import show
from unsure_learn import Session
from unsure_learn.active.strategies.registry import STRATEGIES
from unsure_learn.simulate import RecordedLabeller, run

#: The distance between two Gaussian classes in 20 dimensions.
FEATURES = {"useless": 0, "weak": 1.2, "good": 3.3}


def trial(strategy, distance, n_gold, accuracy, seed, rounds=100):
    """Whether the interval holds the accuracy on new items, its width, and the estimate's error."""
    rng = np.random.default_rng([seed, n_gold, round(100 * accuracy)])
    X, y = rng.normal(size=(5600, 20)), rng.integers(2, size=5600)
    X += distance / 20**0.5 * y[:, None]
    said = y[:600] ^ (rng.random((3, 600)) > accuracy)
    gold = dict(enumerate(y[:n_gold]))
    session = Session(X[:600], [0, 1], gold, strategy=strategy, random_state=rng)
    run(session, [RecordedLabeller(dict(enumerate(row))) for row in said], rounds, every=rounds)
    last, truth = (
        session.estimated_accuracy().iloc[-1],
        np.mean(session.predict(X[600:]) == y[600:]),
    )
    return (
        last["low"] <= truth <= last["high"],
        last["high"] - last["low"],
        last["accuracy"] - truth,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    parser.add_argument("--seeds", type=int, default=10)
    args, rows = parser.parse_args(), {}
    settings = list(product((10, 60), (1, 0.8), range(100, 100 + args.seeds)))
    for strategy in args.strategies:
        runs = np.array([[trial(strategy, d, *s) for s in settings] for d in FEATURES.values()])
        rows[strategy] = dict(
            zip(FEATURES, map("{:.0%}".format, runs[..., 0].mean(axis=1)), strict=True)
        )
        _, width, error = 100 * runs.mean(axis=(0, 1))
        rows[strategy] |= {"mean width": f"{width:.0f}", "mean error": f"{error:+.1f}"}
    show("Runs in which the interval holds the truth", rows)


if __name__ == "__main__":
    main()
