"""Active learning beside scikit-activeml, on a pool of 2,300 x 64 with 20 classes, 400 labelled."""

import timeit
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from time import process_time

import numpy as np
import pytest
from cleanlab.multiannotator import get_active_learning_scores
from skactiveml.classifier import SklearnClassifier
from skactiveml.classifier.multiannotator import AnnotatorLogisticRegression
from skactiveml.pool import MonteCarloEER, Quire, RandomSampling, UncertaintySampling
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import cross_val_predict
from threadpoolctl import threadpool_limits

from bench.crowd_peers import tuned_logistic
from tests.core.test_competence import twin as competence_twin
from unsure_core._competence import N_SUMS, add_gold
from unsure_core._distances import distances, impact
from unsure_learn import Session, next_batch
from unsure_learn.active import BALT, Strategy
from unsure_learn.active.strategies.balt import CandidateGains
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.simulate import LearningLabeller, run

GOLD, ANSWERS = 135, 265


@cache
def items(pool=2300):
    shape = {"n_informative": 24, "n_redundant": 24, "n_clusters_per_class": 1, "class_sep": 2}
    return make_classification(pool + GOLD + ANSWERS, 64, n_classes=20, random_state=0, **shape)


def seconds(call):
    return min(timeit.repeat(call, timer=process_time, number=1, repeat=3))


class Project:
    """A session, and three simulated labellers who take turns."""

    def __init__(self, strategy, X, y, n_gold=GOLD):
        gold, every = dict(enumerate(y[:n_gold])), None if strategy == "coach" else 1
        self.session = Session(
            X, set(y), gold, strategy=strategy, random_state=0, refit_every=every, audit=False
        )
        self.X = self.session.evidence().space[np.arange(len(X))]
        self.team = [LearningLabeller(X, y, accuracy=0.85, random_state=seed) for seed in range(3)]

    def play(self, rounds):
        run(self.session, self.team, rounds)

    def fill(self):
        """Go on until 400 items have a label."""
        while (missing := GOLD + ANSWERS - np.isfinite(self.labels()).sum()) > 0:
            self.play(missing)
        return self

    def labels(self):
        labels, known = self.session.evidence().gold.astype(float), self.session.labels()
        labels[known["item"]] = known["label"]
        return np.where(labels < 0, np.nan, labels)

    def peer(self, name, **precision):
        """A call that refits our model in scikit-learn, and asks scikit-activeml for an item."""
        X, y, classes = self.X, self.labels(), self.session.classes_
        regression = LogisticRegression(C=1 / Strategy().penalty, max_iter=1000, **precision)
        model, one = SklearnClassifier(regression, classes=classes), np.flatnonzero(np.isnan(y))[:1]
        crowd = AnnotatorLogisticRegression(n_annotators=3, classes=classes)
        known = np.flatnonzero(np.isfinite(y))
        table = np.where(known[:, None] % 3 == np.arange(3), y[known, None], np.nan)
        return {
            "AnnotatorLogisticRegression": lambda: crowd.fit(X[known], table).predict_proba(X),
            "MonteCarloEER, one candidate": lambda: MonteCarloEER().query(
                X, y, model, candidates=one
            ),
            "UncertaintySampling": lambda: UncertaintySampling("entropy").query(X, y, model),
            "RandomSampling and a refit": lambda: (model.fit(X, y), RandomSampling().query(X, y)),
            "Quire": lambda: Quire(classes, metric_dict={"gamma": 1}).query(X, y),
        }[name]


@dataclass(frozen=True, kw_only=True)
class Watched(BALT):
    """BALT, which shows `watch` each turn that has all three candidates."""

    watch: Callable

    def choose(self, turn):
        if None not in (rows := self.candidates(turn)):
            self.watch(turn, rows)
        return super().choose(turn)


def estimates(turn, rows):
    gains = CandidateGains(BALT(), turn, rows)
    return np.array([gains.new(), gains.gold(), gains.relabel()])


@pytest.mark.parametrize("part", ["delta_e", "whole_round"])
def test_balt(part, versus):
    models, name = [], "MonteCarloEER, one candidate"

    def watch(turn, rows):
        def whole_round():
            BALT().score(BALT().fit(turn.data, models[-1]))
            estimates(turn, BALT().candidates(turn))

        if peers and turn.data.answers.kind[-1] == 0:
            ours = {
                "delta_e": lambda: CandidateGains(BALT(), turn, rows).new(),
                "whole_round": whole_round,
            }
            versus(ours[part], {name: peers.pop()})
        models[:] = [turn.model]

    peers = []
    project = Project(Watched(watch=watch), *items()).fill()
    peers.append(project.peer(name))
    while peers:
        project.play(3)


@pytest.mark.parametrize(
    ("strategy", "peer"),
    [
        ("uncertainty", "UncertaintySampling"),
        ("amr", "UncertaintySampling"),
        ("coach", "UncertaintySampling"),
        ("coach", "AnnotatorLogisticRegression"),
        ("random", "RandomSampling and a refit"),
        ("balt", "MonteCarloEER, one candidate"),
        ("impact", "MonteCarloEER, one candidate"),
        ("adaptive", "MonteCarloEER, one candidate"),
        ("quire", "Quire"),
    ],
)
def test_round(strategy, peer, note):
    """Ask, tell and refit. Rounds differ in cost, so this takes the mean of 42."""
    project = Project(strategy, *items(200 if strategy == "quire" else 2300)).fill()
    with threadpool_limits(1):
        theirs = seconds(project.peer(peer))
        ours = seconds(lambda: project.play(42)) / 42
    note(f"{theirs / ours:7.1f}x  {ours * 1e3:9.2f} ms  against {peer}")


def test_a_batch_from_a_million(note):
    """1,000 of 1,000,000 x 64 with 5 classes, after two answers to each of 5,000 items."""
    X, y = make_classification(10**6, 64, n_informative=24, n_classes=5, random_state=0)
    rng, answers = np.random.default_rng(0), np.full((len(y), 2), np.nan)
    answers[:5000] = np.where(
        rng.random((5000, 2)) < 0.8, y[:5000, None], rng.integers(5, size=(5000, 2))
    )
    vote = answers[:5000, 0].astype(int)

    def activelab(tuned):
        if tuned:
            model, held_out = tuned_logistic(X[:5000], vote)
        else:
            model = LogisticRegression().fit(X[:5000], vote)
            held_out = cross_val_predict(model, X[:5000], vote, method="predict_proba")
        scores = get_active_learning_scores(answers[:5000], held_out, model.predict_proba(X[5000:]))
        return np.argsort(np.concatenate(scores))[:1000]

    with threadpool_limits(1):
        ours = seconds(lambda: next_batch(X, answers, 1000))
        for name, tuned in {"a tuned": True, "a default": False}.items():
            theirs = timeit.timeit(lambda t=tuned: activelab(t), timer=process_time, number=1)
            note(f"{theirs / ours:7.1f}x  {ours:.2f} s  against ActiveLab with {name} classifier")
    peaks = []
    for n in (10**5, 10**6):
        tracemalloc.start()
        next_batch(X[:n], answers[:n], 1000)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    note("{:.0f} MB at 100,000 rows, and {:.0f} MB at 1,000,000".format(*peaks))


@pytest.mark.parametrize("strategy", ["coach", "balt", "quire", "adaptive"])
def test_growth(strategy, note):
    times, peaks = [], []
    for pool in (10_000, 100_000):
        project = Project(strategy, *items(pool))
        tracemalloc.start()
        project.play(12)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        times.append(seconds(lambda p=project: p.play(6)))
    time, memory = times[1] / times[0], peaks[1] / peaks[0]
    note(f"{time:.1f}x the time and {memory:.1f}x the memory at 10x the pool")


@pytest.mark.parametrize(
    ("strategy", "peer"), [("uncertainty", "UncertaintySampling"), ("quire", "Quire")]
)
def test_same_picks(strategy, peer, note):
    X, y = load_digits(return_X_y=True)
    project, rounds, same = Project(strategy, X[:120], y[:120], 20), 25, 0
    for _ in range(rounds):
        same += project.session.ask(0).item == project.peer(peer, tol=1e-8)()[0]
        project.play(1)
    note(f"{same} of {rounds} picks are those of {peer}")
    assert same == rounds


def test_delta_e_against_full_refits(note):
    """Eq 15 to 17 from scikit-learn's fits, on digits."""
    ours, full, shares = [], [], []

    def watch(turn, rows):
        competence, labels = BALT().competence(turn.model), turn.data.gold.copy()
        labels[competence.votes.rows] = competence.votes.label
        pool = project.X[turn.data.unlabelled(len(labels))]

        def risk(row=0, label=labels[0]):
            y = np.where(np.arange(len(labels)) == row, label, labels)
            fit = LogisticRegression(C=1 / BALT().penalty, tol=1e-8, solver="newton-cg")
            return np.sum(1 - fit.fit(project.X[y >= 0], y[y >= 0]).predict_proba(pool).max(axis=1))

        now, proba, classes = risk(), turn.model.proba, np.arange(turn.data.n_classes)
        others = proba[rows.old] * (classes != labels[rows.old])
        new, old = ([now - risk(row, y) for y in classes] for row in (rows.new, rows.old))
        gold = competence.right_on(rows.gold, turn.annotator) * (risk(rows.gold, -1) - now)
        full.append([proba[rows.new] @ new, gold, rows.mend * (others @ old) / others.sum()])
        ours.append(estimates(turn, rows))
        shares.append(competence.gold_rate(turn.annotator, BALT().rho))

    project = Project(Watched(watch=watch), *load_digits(return_X_y=True), 90)
    project.play(130)
    errors, rho = np.abs(np.divide(ours, full) - 1), np.array(shares)
    first, second = (
        e[2] > np.maximum(0, (1 - rho) * e[0] + rho * e[1]) for e in map(np.transpose, (ours, full))
    )
    note(
        f"{np.mean(errors < 0.01):.1%} of {errors.size} estimates within 1%, median error "
        f"{np.median(errors):.3%}; the same choice in {np.mean(first == second):.1%} of rounds"
    )


@pytest.mark.parametrize("n_rows", [1, 400])
def test_kernel_distances(n_rows, versus):
    B = items()[0]
    A = B[:n_rows]

    def twin():
        squares = np.einsum("ij,ij->i", A, A)[:, None] + np.einsum("ij,ij->i", B, B) - 2 * A @ B.T
        return np.sqrt(np.maximum(squares, 0))

    peers = {"NumPy": twin, "scikit-learn": lambda: euclidean_distances(A, B)}
    versus(lambda: distances(as_matrix(A), as_matrix(B)), peers)


def test_kernel_impact(versus):
    delta = np.random.default_rng(0).uniform(0, 5, (400, GOLD))
    versus(lambda: impact(delta, 0.7), {"NumPy": lambda: np.log1p(np.exp(-0.7 * delta))})


@pytest.mark.parametrize("n_gold", [1, GOLD])
def test_kernel_competence(n_gold, versus):
    rng = np.random.default_rng(0)
    said, gold = (rng.integers(3, size=shape, dtype=np.int32) for shape in (400, (n_gold, 3)))
    answers, sums = (said, rng.uniform(0.1, 5, (400, n_gold)), gold), np.zeros((400, 3, N_SUMS))
    rules = {"earlier": False, "printed": False, "sigma": 0.7, "width": 2, "agreement": 0.05}
    peers = {"NumPy": lambda: competence_twin(*answers, **rules)}
    versus(lambda: add_gold(sums, *answers, **rules), peers)
