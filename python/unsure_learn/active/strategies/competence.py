"""BALT's model of its labellers: how likely each answer is to be right (Eq 1 to 8, 12, 13, 18)."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from unsure_core import _competence as kernel
from unsure_core._distances import distances, impact
from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.active.evidence import GOLD, RELABEL, Evidence
from unsure_learn.optimize.matrix import as_matrix

#: λ = λ₁ = λ₂ of Eq 3, and the σ that the paper ran with.
AGREEMENT, PRINTED_SIGMA = 0.05, 0.1
#: p₀, the accuracy expected of a newcomer, and how many of the others' gold answers it is worth.
FIRST_GUESS, FIRST_GUESS_WEIGHT = 0.7, 10
#: κ: how many of a labeller's own gold answers p₀ is worth.
KAPPA = 2


class Votes(NamedTuple):
    """For each item with a sure answer, by row: the result of the weighted vote."""

    rows: Ints
    label: Ints
    #: The chance that the label is right, and the item's difficulty α.
    right: Floats
    difficulty: Floats
    #: The position of its last sure answer among all answers.
    last: Ints


class Competence:
    """Each labeller's competence on each answered item, as of `data`.

    It takes over the sums of `previous` if that saw the first of the same answers. Answers are
    added one at a time either way, so the result is the same to the bit.
    """

    def __init__(self, data: Evidence, printed: bool, previous: "Competence | None" = None) -> None:
        self.data, self.printed = data, printed
        answers, n_classes = data.answers, data.n_classes
        self._gold_times = np.flatnonzero(answers.kind == GOLD)
        shown = answers[self._gold_times]
        self._gold = np.column_stack([shown.annotator, shown.code, data.gold[shown.item]])
        self._gold_column = data.gold_rows.searchsorted(shown.item)
        #: The positions of the sure answers to items that are not gold.
        self.times = np.flatnonzero((data.gold[answers.item] < 0) & (answers.code < n_classes))

        self._sums = np.zeros((len(answers), data.n_annotators, kernel.N_SUMS))
        #: Eq 10 in logarithms, for each gold row: how near it is to the labelled items.
        self.relevance = np.zeros(len(data.gold_rows))
        self._decay = np.ones(data.n_annotators)
        self._gold_matrix: Any = None
        #: m, the median distance from the pool to the gold.
        self.width: float = 1.0
        done = 0
        if previous and previous.data.cache is data.cache and len(previous._sums) <= len(answers):
            done, people = previous._sums.shape[:2]
            self._gold_matrix, self.width = previous._gold_matrix, previous.width
            self._sums[:done, :people], self._decay[:people] = previous._sums, previous._decay
            self.relevance[:] = previous.relevance
        elif len(data.gold_rows):
            self._gold_matrix = as_matrix(self._features(data.gold_rows))
            self.width = self._median_distance()
        self.sigma = PRINTED_SIGMA if printed else np.log(n_classes) / self.width
        for time in range(done, len(answers) if len(data.gold_rows) else 0):
            self._add(time)

    def _features(self, rows: Ints) -> Features:
        return self.data.X[rows] if self.printed else self.data.space[rows]

    def _median_distance(self) -> float:
        pool, gold = self.data.unlabelled(1000, known=0), self.data.gold_rows
        if not len(pool):
            return 1.0
        gold = gold[:: 1 + len(gold) // 1000]
        delta = distances(as_matrix(self._features(gold)), as_matrix(self._features(pool)))
        return float(np.median(delta[delta > 0])) if delta.any() else 1.0

    def _to_gold(self, row: int) -> Floats:
        return distances(as_matrix(self._features(np.array([row]))), self._gold_matrix)

    def _fold(self, sums: Floats, said: Ints, delta: Floats, gold: slice, earlier: bool) -> None:
        kernel.add_gold(
            sums,
            said.astype(np.int32),
            np.ascontiguousarray(delta),
            self._gold[gold],
            earlier=earlier,
            printed=self.printed,
            sigma=self.sigma,
            width=self.width,
            agreement=AGREEMENT,
        )

    def _add(self, time: int) -> None:
        answers, n_gold = self.data.answers, int(self._gold_times.searchsorted(time))
        row, who = answers.item[time], answers.annotator[time]
        if answers.kind[time] != GOLD:
            delta = self._to_gold(row)
            shown = delta[:, self._gold_column[:n_gold]]
            self._fold(self._sums[time, None], answers.code[time, None], shown, slice(n_gold), True)
            if answers.kind[time] != RELABEL and answers.code[time] < self.data.n_classes:
                self.relevance += impact(delta[0], self.sigma)
        elif time:
            gold, earlier = self._features(np.array([row])), self._features(answers.item[:time])
            delta = distances(as_matrix(gold), as_matrix(earlier)).T
            self._fold(
                self._sums[:time], answers.code[:time], delta, slice(n_gold, n_gold + 1), False
            )
            own = self.times[(self.times < time) & (answers.annotator[self.times] == who)]
            if self.printed and len(own):
                skill = self._skill(self._sums[own], who, kernel.INFERRED, n_gold + 1)
                self._decay[who] /= self.data.n_classes * self.chance(skill).mean()

    def _record(self, n_gold: int | None, size: int) -> tuple[Ints, Floats]:
        """For each of `size` labellers, the number of gold answers, and p₀."""
        who, said, truth = self._gold[:n_gold].T
        asked, right = np.bincount(who, minlength=size), np.bincount(who, said == truth, size)
        others = right.sum() - right + FIRST_GUESS * FIRST_GUESS_WEIGHT
        others /= asked.sum() - asked + FIRST_GUESS_WEIGHT
        return asked, np.clip(others, 1 / self.data.n_classes, 0.95)

    def _skill(self, sums: Floats, who: Ints | int, path: int, n_gold: int | None = None) -> Floats:
        """c − 1 (Eq 4) or c̃ − 1 (Eq 12), as `path` says, of `who` on the items with these sums."""
        n_classes, size = self.data.n_classes, max(sums.shape[1], int(np.max(who, initial=0)) + 1)
        if newcomers := size - sums.shape[1]:
            sums = np.pad(sums, [(0, 0), (0, newcomers), (0, 0)])
        own, (asked, expected) = sums[np.arange(len(sums)), who], self._record(n_gold, size)
        if self.printed:
            near_right = sums[:, :, kernel.NEAR_RIGHT].sum(axis=1) - own[:, kernel.NEAR_RIGHT]
            others = np.count_nonzero(asked) - (asked[who] > 0)
            prior = near_right / np.maximum(len(self.data.gold_rows) * others, 1)
        else:
            prior = KAPPA * expected[who] + own[:, kernel.NEAR_RIGHT]
            prior /= KAPPA + own[:, kernel.NEAR]
        start = np.maximum(logit(np.clip(prior, 1 / n_classes, 0.99)) + np.log(n_classes - 1), 0)
        if self.printed:
            return np.expm1(np.clip(np.log1p(start) + own[:, path], 0, 20))
        return start * np.exp(own[:, path] / np.maximum(asked[who], 1))

    def chance(self, skill: Floats, difficulty: Floats | float = 1.0) -> Floats:
        """Eq 1, from c − 1 and α."""
        return expit(skill / difficulty - np.log(self.data.n_classes - 1))

    @cached_property
    def skill(self) -> Floats:
        """Eq 4: c − 1 for each of the answers at `times`."""
        who = self.data.answers.annotator[self.times]
        return self._skill(self._sums[self.times], who, kernel.INFERRED)

    @cached_property
    def _voted(self) -> tuple[Votes, Floats]:
        answers = self.data.answers[self.times]
        order = np.argsort(answers.item, kind="stable")
        rows, item, count = np.unique(answers.item[order], return_inverse=True, return_counts=True)
        said, skill, ends = answers.code[order], self.skill[order], np.r_[0, count.cumsum()]
        alpha, posterior = kernel.difficulty(
            skill, said, ends.astype(np.int64), self.data.n_classes
        )
        right = np.empty(len(order))
        right[order] = self.chance(skill, alpha[item])
        _, pair = np.unique(item * self.data.n_classes + said, return_inverse=True)
        # A stable sort, so that the later answer wins a tie: its labeller has been taught more.
        winner = np.lexsort((np.bincount(pair, right[order])[pair], item))[ends[1:] - 1]
        last = self.times[order[ends[1:] - 1]]
        return Votes(rows, said[winner], posterior[winner], alpha, last), right

    @property
    def votes(self) -> Votes:
        return self._voted[0]

    @property
    def right(self) -> Floats:
        """Eq 1: P for each of the answers at `times`."""
        return self._voted[1]

    def right_again(self, who: int) -> Floats:
        """Eq 13: P̃, the chance that `who` would now be right about each item of `votes`."""
        skill = self._skill(self._sums[self.votes.last], who, kernel.INSPIRED)
        return self.chance(skill, self.votes.difficulty)

    def right_on(self, row: int, who: int) -> float:
        """P̃ for a row that has no answer, such as a gold candidate."""
        sums = np.zeros((1, *self._sums.shape[1:]))
        self._fold(
            sums, np.zeros(1, int), self._to_gold(row)[:, self._gold_column], slice(None), True
        )
        return float(self.chance(self._skill(sums, who, kernel.INSPIRED))[0])

    def gold_rate(self, who: int, start: float) -> float:
        """Eq 18: ρ, from ρ⁰. Repaired, it rises and falls with the labeller's errors."""
        own = self.right[self.data.answers.annotator[self.times] == who]
        if not len(own):
            return start
        if self.printed:
            return start * self._decay[who]
        expected = self._record(None, self.data.n_annotators)[1][who]
        return start * min(2, (1 - own.mean()) / (1 - expected))
