"""The tables of docs/results/promised-error.md: python -m bench.promised_error [--data DIR]"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from unsure_learn import CrowdClassifier, Responses
from unsure_learn.active import next_batch
from unsure_learn.evaluation import SampleWarning, evaluate

MAX_ERROR, AUDIT = 0.05, 260
TRAINING, ROUNDS = 400, 4
MACHINE = "gpt-4o"
#: From the chance that a label is right to the confidence that is stated for it.
CONFIDENCES = {
    "calibrated": lambda p, rng: p,
    "noisy and overconfident": lambda p, rng: 1 - (1 - p) ** 6 * rng.lognormal(0, 2, len(p)),
    "tied, in steps of 0.05": lambda p, rng: (20 * p).round() / 20,
    "useless": lambda p, rng: rng.random(len(p)),
    "backwards": lambda p, rng: 1.5 - p,
}


def audit(labels, truth, rng, size=AUDIT):
    """A random sample, the result on it, and which labels that lets through."""
    rows = rng.choice(len(truth), size, replace=False)
    result = evaluate(labels, dict(zip(rows, truth[rows], strict=True)))
    return rows, result, labels["confidence"].to_numpy() >= result.threshold(MAX_ERROR)


def simulated(audits=1000, size=10_000):
    for sample, (name, stated) in product((250, 260), CONFIDENCES.items()):
        rng, runs = np.random.default_rng(0), []
        for _ in range(audits):
            chance, truth = 0.5 + 0.5 * rng.beta(2, 1, size), rng.integers(2, size=size)
            wrong = rng.random(size) > chance
            labels = {
                "item": range(size),
                "label": truth ^ wrong,
                "confidence": stated(chance, rng),
            }
            _, result, accepted = audit(pd.DataFrame(labels), truth, rng, sample)
            kept = (wrong & accepted).mean() <= MAX_ERROR
            held = result.low <= 1 - wrong.mean() <= result.high
            runs.append((kept, accepted.mean(), held, bool(result.fault)))
        print(f"| {sample} | {name} |", *(f"{share:.1%} |" for share in np.mean(runs, axis=0)))


def machine_alone(X, machine, truth, seed):
    return machine, np.zeros(len(X), bool)


def stacked(X, machine, truth, seed):
    """Logistic regression from X and the machine's answer to the expert's, asking by margin."""
    classes, said = np.unique(machine["label"], return_inverse=True)
    side, stated = 2.0 * said - 1, 3 * (machine["confidence"] - machine["confidence"].mean())
    Z = np.c_[2 * X / np.linalg.norm(X, axis=1).mean(), side, side * stated, stated]
    asked, confidence = np.zeros(len(X), bool), np.random.default_rng(seed).random(len(X))
    for _ in range(ROUNDS):
        asked[confidence.argsort()[: TRAINING // ROUNDS]] = True
        proba = LogisticRegression().fit(Z[asked], truth[asked]).predict_proba(Z)
        confidence = np.where(asked, 1, proba.max(axis=1))
    label = np.where(asked, truth, classes[proba.argmax(axis=1)])
    return machine.assign(label=label, confidence=confidence), asked


def ours(X, machine, truth, seed, chosen=True, as_gold=True):
    asked, rng = np.zeros(len(X), bool), np.random.default_rng(seed)

    def so_far():
        rows = np.flatnonzero(asked)
        expert = pd.DataFrame({"item": rows, "annotator": "expert", "label": truth[rows]})
        if as_gold or not len(rows):
            return Responses.from_frame(machine), dict(zip(rows, truth[rows], strict=True)) or None
        return Responses.from_frame(pd.concat([machine, expert])), None

    for _ in range(ROUNDS):
        rows = rng.permutation(len(X))
        if chosen:
            y, gold = so_far()
            rows = next_batch(X, y, TRAINING // ROUNDS, gold, [MACHINE], None, seed)["row"]
        asked[rows[~asked[rows]][: TRAINING // ROUNDS]] = True
    return CrowdClassifier(machines=[MACHINE]).fit(X, *so_far()).labels_, asked


WAYS = {
    "the machine's own confidence": machine_alone,
    "stacked logistic regression, asking by margin": stacked,
    "`fit --machine`, asking at random; the expert as `--gold`": partial(ours, chosen=False),
    "`next` and `fit --machine`; the expert as an annotator": partial(ours, as_gold=False),
    "`next` and `fit --machine`; the expert as `--gold`": ours,
}


def headlines(data, seeds=10, audits=100):
    folder = data / "misinfo_headlines"
    X = np.load(folder / "features.npz")["X"].astype(float)
    machine = pd.read_csv(folder / "machine.csv")
    truth = pd.read_csv(folder / "truth.csv")["label"].to_numpy(object)
    for name, way in WAYS.items():
        runs = np.empty((seeds, audits, 3))
        for seed in range(seeds):
            labels, trained = way(X, machine, truth, seed)
            wrong, rng = labels["label"].to_numpy() != truth, np.random.default_rng([seed, 1])
            for run in runs[seed]:
                rows, _, accepted = audit(labels, truth, rng)
                saved = accepted & ~trained
                saved[rows] = False
                run[:] = (
                    saved.mean(),
                    (wrong & saved).mean(),
                    (wrong & accepted).mean() <= MAX_ERROR,
                )
        saved, error, kept = runs.mean(axis=(0, 1))
        spread = 100 * runs[..., 0].mean(axis=1).std(ddof=1) / seeds**0.5
        print(f"| {name} | {saved:.1%} ± {spread:.1f} | {error:.1%} | {kept:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that has misinfo_headlines")
    warnings.simplefilter("ignore", SampleWarning)
    data = parser.parse_args().data
    headlines(data) if data else simulated()
