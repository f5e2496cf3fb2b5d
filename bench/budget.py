"""What choosing the questions gains, on replayed real answers.

python -m bench.budget --data DIR [--only labels classifier rare changes] [--cache FOLDER]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from bench.balt_paper import show
from bench.replay import Replay
from unsure_learn import CrowdClassifier, Responses
from unsure_learn.active import next_batch

FEATURED = ["sentiment_polarity", "music_genre", "teach_butterflies", "teach_chinese", "dices350"]
EXPERT = [*FEATURED, "agg_bluebirds", "agg_dog"]
#: Answers for each item of the pool, after each of ten batches.
BUDGETS = 0.3 * np.arange(1, 11)


def pool_curve(data, name, way, seed):
    """After each batch: the accuracy over the pool, and the expected and real changes of labels."""
    replay, curve, order, labels = Replay(data, name, seed), [], None, None
    for budget in BUDGETS:
        size, before = round(budget * len(replay.truth)) - replay.asked.sum(), labels
        if order is None:
            order = replay.ours(size) if way == "ours" else replay.even(size)
        rows, order = replay.ask(order, size), None
        if way == "ActiveLab":
            labels, order = replay.activelab()
        else:
            labels = replay.vote() if way == "vote" else replay.model().labels_["label"].to_numpy()
        changed = labels != before
        accuracy = 100 * np.mean(labels == replay.truth)
        curve.append([accuracy, replay.expected, changed.sum(), changed[rows].sum()])
    return pd.DataFrame(curve, columns=["accuracy", "expected", "real", "of which in the batch"])


def needed(curve, target):
    """The share of three answers an item at which a mean curve first reaches the target."""
    curve = np.maximum.accumulate(curve)
    return np.interp(target, curve, BUDGETS, right=np.inf) / 3


def labels(args):
    rows, shares = {}, {}
    curves = {
        (name, way): np.mean(
            [args.cache(pool_curve)(args.data, name, way, s)["accuracy"] for s in args.seeds], 0
        )
        for name in EXPERT
        for way in ["ours", "even", "vote", *["ActiveLab"] * (name in FEATURED)]
    }
    for title, names in {"mean, with features": FEATURED, "mean, all seven": EXPERT}.items():
        for way in [way for name, way in curves if name == names[-1]]:
            curves[title, way] = np.mean([curves[name, way] for name in names], axis=0)
    for (name, way), curve in curves.items():
        rows[f"{name}, {way}"] = {
            f"{BUDGETS[i]:.1f}": f"{curve[i]:.1f}" for i in (1, 3, 4, 5, 7, 9)
        }
        ours, cells = curves[name, "ours"], shares.setdefault(name, {})
        if way != "ours":
            cells[way] = f"{needed(ours, curve[-1]):.0%}".replace("inf%", "not reached")
        if way == "even":
            cells["worst gap to even"] = f"{(ours - curve).min():+.1f}"
    show("Accuracy over the pool, by answers an item", rows)
    show(
        "Our share of the answers, to match three an item",
        {n: {"ActiveLab": ""} | c for n, c in shares.items()},
    )


def classifier_curve(data, name, way, seed):
    """The accuracy on new items after each of six batches of 50."""
    replay, curve = Replay(data, name, seed, test=0.3), []
    for _ in range(6):
        replay.ask(getattr(replay, way)(50), 50)
        curve.append(100 * np.mean(replay.model().predict(replay.test[0]) == replay.test[1]))
    return curve


def classifier(args):
    rows, gains = {}, []
    for name in [*FEATURED, "weather_cf", "convabuse", "lidc"]:
        ours, even = (
            np.mean([args.cache(classifier_curve)(args.data, name, way, s) for s in args.seeds], 1)
            for way in ("ours", "even")
        )
        gains.append(ours - even)
        rows[name] = {
            "random": f"{even.mean():.1f}",
            "ours": f"{ours.mean():.1f}",
            "gain": spread(gains[-1]),
        }
    rows["mean"] = {"random": "", "ours": "", "gain": spread(np.mean(gains, axis=0))}
    show("Accuracy on new items, as a mean over 50 to 300 answers", rows)


def spread(values):
    return f"{np.mean(values):+.1f} ± {pd.Series(values).sem():.1f}"


def rare_pool(data, name, rng):
    """Up to 1,700 items of the common class and 50 of the rare one, which is 1."""
    if name == "digits":
        X, rare = load_digits().data, load_digits().target == 8
    else:
        truth = pd.read_csv(data / name / "truth.csv", dtype=str).set_index("item")["label"]
        with np.load(data / name / "features.npz") as stored:
            X = pd.DataFrame(stored["X"].astype(float), stored["item"].astype(str))
        X = X.loc[truth.index].drop_duplicates()
        X, rare = X.to_numpy(), (truth[X.index] == truth.value_counts().idxmin()).to_numpy()
    parts = [rng.permutation(np.flatnonzero(rare == k))[:n] for k, n in enumerate((1700, 50))]
    rows = rng.permutation(np.concatenate(parts))
    return X[rows], rare[rows].astype(int)


def rare_trial(data, name, with_gold, way, seed):
    """The share of the rare class found by 12 batches of 20 faultless answers, and the AP."""
    rng = np.random.default_rng(seed)
    X, truth = rare_pool(data, name, rng)
    known = np.r_[np.flatnonzero(truth)[:3], np.flatnonzero(1 - truth)[:7]][: 10 * with_gold]
    gold, asked, y = {row: truth[row] for row in known}, np.empty(0, int), None
    for _ in range(12):
        if way in ("ours", "ours, find"):
            find = 1 if way == "ours, find" else None
            rows = next_batch(X, y, 20, gold, find=find, random_state=rng)["row"]
        else:
            seen, score = np.union1d(known, asked), rng.random(len(X))
            if way != "random" and len(set(truth[seen])) == 2:
                score = peer_score(way, X, truth, seen)
            score[seen] = -np.inf
            rows = np.argsort(-score)[:20]
        asked = np.append(asked, rows)
        turn = pd.Series(asked).groupby(asked).cumcount()
        people = {"items": len(X), "annotators": 3 + turn.max(), "classes": [0, 1]}
        y = Responses.from_codes(asked, asked % 3 + turn, truth[asked], **people)
    found = truth[np.unique(asked)].sum() / (truth.sum() - truth[known].sum())
    if len(set(truth[np.r_[known, asked]])) < 2:
        return 0.0, 100 * truth.mean()
    proba = CrowdClassifier().fit(X, y, gold).labels_proba_[:, 1]
    return 100 * found, 100 * average_precision_score(truth, proba)


def peer_score(way, X, truth, seen):
    if way == "likeliest first":
        model = LogisticRegression(class_weight="balanced", max_iter=1000)
        return model.fit(X[seen], truth[seen]).decision_function(X)
    y = np.where(np.isin(np.arange(len(X)), seen), truth, np.nan)
    return -np.abs(CrowdClassifier().fit(X, y).decision_function(X))


def rare(args):
    rows, trial = {}, args.cache(rare_trial)
    for way in ("random", "uncertainty", "ours", "likeliest first", "ours, find"):
        cells = {
            f"{name}, {'' if gold else 'no '}gold": np.mean(
                [trial(args.data, name, gold, way, seed) for seed in args.seeds], axis=0
            )
            for name in ("pool_kitchenham", "digits", "convabuse")
            for gold in (True, False)
        }
        cells["mean"] = np.mean(list(cells.values()), axis=0)
        rows[way] = {name: "{:.0f} / {:.0f}".format(*cell) for name, cell in cells.items()}
    show("The rare class after 240 answers: share found / average precision", rows)


def changes(args):
    rows = {}
    for name in EXPERT:
        runs = [args.cache(pool_curve)(args.data, name, "ours", seed) for seed in args.seeds]
        rows[name] = pd.concat(run[1:6] for run in runs).mean()[1:].map("{:.1f}".format).to_dict()
    show("Labels changed by a batch, from 0.6 to 1.8 answers an item", rows)


def main():
    parts = {part.__name__: part for part in (labels, classifier, rare, changes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of real data sets")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--cache", type=Path, help="keep each run here, and reuse those it has")
    args = parser.parse_args()
    args.seeds = range(args.first_seed, args.first_seed + args.seeds)
    args.cache = Memory(args.cache, verbose=0).cache
    warnings.simplefilter("ignore")
    for name in args.only:
        parts[name](args)


if __name__ == "__main__":
    main()
