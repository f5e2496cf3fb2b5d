"""Replays recorded answers: asking about an item reveals its next one, in a shuffled order."""

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_active_learning_scores, get_label_quality_multiannotator

from bench.crowd_data import load
from bench.crowd_peers import tuned_logistic
from unsure_learn import CrowdClassifier, Responses
from unsure_learn.active import next_batch


class Replay:
    """A pool of up to `size` items with a truth, and a `test` share that nobody answers."""

    def __init__(self, data, name, seed, size=1500, test=0.0):
        crowd, self.rng = load(data, name), np.random.default_rng(seed)
        known = np.intersect1d(crowd.answers["item"], np.flatnonzero(crowd.truth >= 0))
        if crowd.X is not None:  # equal rows would leak from the pool into the test
            known = known[np.sort(np.unique(crowd.X[known].round(6), True, axis=0)[1])]
        held, rows = np.split(self.rng.permutation(known), [int(test * len(known))])
        rows = rows[:size]
        self.X, self.truth = None if crowd.X is None else crowd.X[rows], crowd.truth[rows]
        self.test = (crowd.X[held], crowd.truth[held]) if test else None
        self.n_classes = crowd.truth.max() + 1
        log = crowd.answers.assign(item=pd.Index(rows).get_indexer(crowd.answers["item"]))
        log = log[log["item"] >= 0].sample(frac=1, random_state=seed)
        self._log, self._turn = log, log.groupby("item").cumcount()
        self.recorded = np.bincount(log["item"], minlength=len(rows))
        self.asked = np.zeros(len(rows), int)
        self.expected = np.nan

    def answers(self):
        return self._log[self._turn < self.asked[self._log["item"]]]

    def responses(self):
        answers = self.answers()
        return Responses.from_codes(
            answers["item"],
            answers["annotator"],
            answers["label"].replace(-1, self.n_classes),
            items=len(self.truth),
            annotators=int(self._log["annotator"].max()) + 1,
            classes=np.arange(self.n_classes),
        )

    def ask(self, order, size):
        """Reveal an answer to the first `size` rows in `order` that have one left."""
        rows = order[self.asked[order] < self.recorded[order]][:size]
        self.asked[rows] += 1
        return rows

    def model(self):
        return CrowdClassifier().fit(self.X, self.responses())

    def ours(self, size):
        spent = np.sum(self.asked == self.recorded)
        batch = next_batch(self.X, self.responses(), size + spent, random_state=self.rng)
        self.expected = batch.attrs["expected_changes"] * min(1, size / len(batch))
        return batch["row"].to_numpy()

    def even(self, size):
        return np.lexsort((self.rng.random(len(self.asked)), self.asked))

    def vote(self):
        counts = self.responses().counts()[:, :-1]
        return (counts + self.rng.random(counts.shape) / 2).argmax(axis=1)

    def activelab(self):
        """cleanlab's labels and its order of asking, with a logistic regression of the vote."""
        table = self.answers().query("label >= 0")
        table = table.pivot(index="item", columns="annotator", values="label")
        known, free = table.index, np.setdiff1d(np.arange(len(self.truth)), table.index)
        model, held_out = tuned_logistic(self.X[known], self.vote()[known])
        proba = np.full((len(self.truth), self.n_classes), 1e-6)
        proba[:, model.classes_] = model.predict_proba(self.X)
        proba[known, : held_out.shape[1]] = held_out
        proba /= proba.sum(axis=1, keepdims=True)
        table, labels, score = (
            table.reset_index(drop=True),
            proba.argmax(axis=1),
            np.empty(len(proba)),
        )
        labels[known] = self.vote()[known]
        if table.count(axis=1).max() > 1:  # cleanlab has no consensus of lone answers
            quiet = dict.fromkeys(["return_detailed_quality", "return_annotator_stats", "verbose"])
            quality = get_label_quality_multiannotator(table, proba[known], **quiet)
            labels[known] = quality["label_quality"]["consensus_label"]
        score[known], score[free] = get_active_learning_scores(
            table, proba[known], proba[free] if len(free) else None
        )
        return labels, np.argsort(score, kind="stable")
