"""The tables of docs/results/machines.md: python -m bench.machine_accuracy --data DIR"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from bench.crowd_accuracy import show
from unsure_learn import CrowdClassifier, Responses, next_batch
from unsure_learn.responses import LabelWarning

#: Each setting's data set, and its one machine if not all are used.
SETTINGS = {
    "misinfo_headlines, 1 machine": ("misinfo_headlines", None),
    "cebab_aspects, 1 machine": ("cebab_aspects", "gemini_flash"),
    "cebab_aspects, 6 machines": ("cebab_aspects", None),
    "cebab_stars, 6 machines": ("cebab_stars", None),
    "cebab_stars, 1 machine": ("cebab_stars", "gpt-4o"),
}


class Task:
    """Machines' answers, one person's answer to each item, and the other people's majority."""

    def __init__(self, data, setting, seed):
        name, only = SETTINGS[setting]
        folder, self.rng = data / name, np.random.default_rng(seed)
        with np.load(folder / "features.npz") as stored:
            self.X, self.items = stored["X"].astype(float), stored["item"].astype(str)

        def read(file):
            return pd.read_csv(folder / file, dtype={"item": str, "label": str})

        self.machines = read("machine.csv")
        if only:
            self.machines = self.machines[self.machines["annotator"] == only]
        self.names = list(self.machines["annotator"].unique())
        if (folder / "responses.csv").exists():
            answers = read("responses.csv").sample(frac=1, random_state=seed)
            later = answers["item"].duplicated()
            person, votes = (
                answers[~later],
                pd.crosstab(*answers[later][["item", "label"]].T.values),
            )
            clear = votes.eq(votes.max(axis=1), axis=0).sum(axis=1) == 1
            truth = votes.idxmax(axis=1)[clear]
        else:
            person = read("truth.csv").assign(annotator="expert")
            truth = person.set_index("item")["label"]
        self.person = person.set_index("item").loc[self.items].reset_index()
        self.truth = truth.reindex(self.items)

        weights = self.machines.get("confidence", pd.Series(1.0, self.machines.index)).fillna(0.5)
        votes = (weights + 1e-3).groupby([self.machines["item"], self.machines["label"]]).sum()
        votes = votes.unstack(fill_value=0).loc[self.items]
        votes += 1e-6 * self.rng.random(votes.shape)
        self.vote = votes.idxmax(axis=1).to_numpy()
        self.least_sure = np.argsort(np.diff(np.sort(votes)[:, -2:])[:, 0])

    def answers(self, rows):
        frame = pd.concat([self.machines, self.person.iloc[rows]])
        return Responses.from_frame(frame, items=self.items)

    def fit(self, rows, features=True):
        X = self.X if features else None
        return CrowdClassifier(machines=self.names).fit(X, self.answers(rows))

    def accuracy(self, labels):
        return 100 * (self.truth == np.asarray(labels))[self.truth.notna()].mean()

    def overridden(self, rows):
        labels = self.vote.copy()
        labels[rows] = self.person["label"].to_numpy()[rows]
        return self.accuracy(labels)

    def chosen(self, size):
        """The new items of four batches."""
        rows = np.empty(0, int)
        for _ in range(4):
            y = self.answers(rows)
            batch = next_batch(self.X, y, size, machines=self.names, random_state=self.rng)
            rows = np.r_[rows, batch["row"][batch["kind"] == "new"][: size // 4]]
        return rows

    def intervals_hold(self, model):
        """For each machine, whether its interval holds its accuracy against the truth."""
        known = self.machines.assign(truth=self.truth[self.machines["item"]].to_numpy())
        known = known.dropna(subset="truth")
        measured = (known["label"] == known["truth"]).groupby(known["annotator"]).mean()
        report = (
            model.machine_report_.query("label.isna()").set_index("machine").loc[measured.index]
        )
        return 100 * measured.between(report["low"], report["high"])


def a_fifth(args):
    records = []
    for setting, seed in product(SETTINGS, args.seeds):
        task = Task(args.data, setting, seed)
        size = len(task.X) // 5
        picked, drawn = (
            task.fit(task.chosen(size)),
            task.fit(task.rng.permutation(len(task.X))[:size]),
        )
        row = {
            "machines alone": task.accuracy(task.vote),
            "the person overrides the least sure": task.overridden(task.least_sure[:size]),
            "ours, the least sure": task.accuracy(
                task.fit(task.least_sure[:size]).labels_["label"]
            ),
            "ours, next_batch": task.accuracy(picked.labels_["label"]),
            "intervals hold, random": task.intervals_hold(drawn).mean(),
            "intervals hold, next_batch": task.intervals_hold(picked).mean(),
        }
        records.append({"set": setting, **row})
    show(pd.DataFrame(records).groupby("set", sort=False).mean())


def any_share(args):
    """The lead over the better of the machines alone and the person overriding them."""
    records = []
    for setting, seed in product(SETTINGS, args.seeds):
        task = Task(args.data, setting, seed)
        order = task.rng.permutation(len(task.X))
        for features, share in product((True, False), (0.01, 0.05, 0.2, 0.5, 1)):
            rows = order[: round(share * len(order))]
            ours = task.accuracy(task.fit(rows, features).labels_["label"])
            lead = ours - max(task.accuracy(task.vote), task.overridden(rows))
            records.append((setting + ", no features" * (not features), f"{share:.0%}", lead))
    runs = pd.DataFrame(records, columns=["set", "share", "lead"])
    show(runs.pivot_table("lead", "set", "share", sort=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    arguments.seeds = range(1000, 1000 + arguments.draws)
    warnings.simplefilter("ignore", LabelWarning)  # "unknown" is a class of cebab_aspects
    a_fifth(arguments)
    any_share(arguments)
