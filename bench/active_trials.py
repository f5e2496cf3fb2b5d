"""The BALT paper's protocol: data sets at its sizes, teams of labellers, and one trial."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from unsure_learn import UNSURE, Responses, Session
from unsure_learn.active import BALT
from unsure_learn.simulate import (
    LearningLabeller,
    StaticLabeller,
    replay,
    run,
)


class Task(NamedTuple):
    source: str
    rounds: int
    n_items: int | None = None
    n_classes: int | None = None


TASKS = {
    "leaves": Task("leaves99", 100, n_classes=30),
    "digits": Task("digits", 200),
    "butterflies": Task("teach_butterflies", 100, n_items=306),
    "characters": Task("teach_chinese", 100),
    "music": Task("music_genre", 100),
    "weather": Task("weather_cf", 100),
}
#: Each simulated team's kind of labeller, their number and their settings.
TEAMS = {
    "learning": (LearningLabeller, 3, {}),
    "static": (StaticLabeller, 3, {}),
    "one": (LearningLabeller, 1, {}),
    "one quick": (LearningLabeller, 1, {"rate": 0.5}),
}
BASELINES = ["uncertainty", "adaptive", "quire", "amr", "impact"]
VARIANTS = {f"balt, rho {rho}": BALT(rho=rho) for rho in (0.05, 0.1, 0.3, 0.4)}


@cache
def load(data, source):
    """The features and true labels of the items that have both, and any recorded answers."""
    if source == "digits":
        return *load_digits(return_X_y=True), None
    folder = data / source
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["label"]
    with np.load(folder / "features.npz") as stored:
        X = pd.DataFrame(stored["X"].astype(float), stored["item"].astype(str)).loc[truth.index]
    recorded = None
    if (folder / "responses.csv").exists():
        frame = pd.read_csv(folder / "responses.csv", dtype=str)
        frame = frame[frame["item"].isin(truth.index)]
        frame.loc[~frame["label"].isin(truth), "label"] = UNSURE
        recorded = Responses.from_frame(frame, items=truth.index)
    return X.to_numpy(), truth.to_numpy(str), recorded


def split(y, task, rng):
    """The rows of the session, gold first; how many are gold; and the test rows."""
    classes = rng.permutation(np.unique(y))[: task.n_classes]
    rows = rng.permutation(np.flatnonzero(np.isin(y, classes)))[: task.n_items]
    first = np.unique(y[rows], return_index=True)[1]
    rows, end = np.r_[rows[first], np.delete(rows, first)], round(0.7 * len(rows))
    return rows[:end], max(len(first), round(0.05 * len(rows))), rows[end:]


def trial(data, task, team, strategy, seed):
    """The curve of one run, at every twentieth of its rounds, with the shares of the questions."""
    task, rng = TASKS[task], np.random.default_rng(seed)
    X, y, recorded = load(data, task.source)
    rows, n_gold, test = split(y, task, rng)
    classes = np.unique(y[rows])
    if team == "replayed":
        labellers = replay(recorded[rows], random_state=rng)
    else:
        kind, size, settings = TEAMS[team]
        labellers = [kind(X[rows], y[rows], random_state=r, **settings) for r in rng.spawn(size)]
    gold, strategy = dict(enumerate(y[rows[:n_gold]])), VARIANTS.get(strategy, strategy)
    session = Session(
        X[rows], classes, gold, strategy=strategy, random_state=seed, refit_every=1, audit=False
    )
    every = max(5, task.rounds // 20)
    curve = run(
        session, labellers, task.rounds, truth=y[rows], test=(X[test], y[test]), every=every
    )
    kinds = session.history()["kind"]
    return curve.assign(gold=np.mean(kinds == "gold"), relabel=np.mean(kinds == "relabel"))


class Results:
    """Runs trials on demand, and keeps their curves in `folder` so that a rerun can go on."""

    def __init__(self, data, folder, seeds):
        self.data, self.folder, self.seeds = data, folder, seeds
        folder.mkdir(parents=True, exist_ok=True)

    def curves(self, task, team, strategy):
        """A row for each seed and round, with accuracy and `share` of wrong labels in percent."""
        if not strategy.startswith("balt"):
            # A labeller who is shown no gold learns nothing, so these runs are the same.
            team = {"static": "learning", "one quick": "one"}.get(team, team)
        path = self.folder / f"{strategy}-{task}-{team}-{self.seeds[0]}-{self.seeds[-1]}.csv"
        if not path.exists():
            runs = [trial(self.data, task, team, strategy, s).assign(seed=s) for s in self.seeds]
            pd.concat(runs).to_csv(path, index=False)
        curves = pd.read_csv(path)
        share = 100 * curves["wrong"] / curves["labelled"].clip(lower=1)
        return curves.assign(accuracy=100 * curves["accuracy"], share=share)

    def mean(self, task, team, strategy):
        """The mean curve, by round."""
        return self.curves(task, team, strategy).groupby("round").mean()

    def final(self, task, team, strategy):
        """The last round, by seed."""
        return self.curves(task, team, strategy).groupby("seed").last()
