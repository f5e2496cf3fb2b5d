"""The crowd estimators beside crowd-kit, scikit-activeml, cleanlab and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from crowdkit import aggregation
from scipy.special import logsumexp
from sklearn.datasets import load_digits
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline

from bench import crowd_peers as peers
from bench.conftest import as_close, peak_memory
from unsure_core._softmax import loss_and_gradient
from unsure_learn import Responses
from unsure_learn.crowd import CrowdClassifier, DawidSkene, MajorityVote, Raykar
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.multinomial import Multinomial

pytestmark = pytest.mark.filterwarnings("ignore")


def simulate(n_items, n_features, n_people, each, n_classes=5):
    """Features, a frame of simulated answers, and the true classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_items, n_features))
    logits = X @ rng.normal(size=(n_features, n_classes)) * 3 / n_features**0.5
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    item = np.repeat(np.arange(n_items), each)
    steps = rng.integers(1, n_people // each, (n_items, each)).cumsum(axis=1)
    person = (steps + rng.integers(n_people, size=(n_items, 1))).ravel() % n_people
    knows = rng.random(len(item)) < rng.uniform(0.4, 0.9, n_people)[person]
    label = np.where(knows, truth[item], rng.integers(n_classes, size=len(item)))
    return X, pd.DataFrame({"item": item, "annotator": person, "label": label}), truth


def test_multinomial_kernel(versus):
    X, _, truth = simulate(50_000, 64, 10, 1)
    theta, targets = np.random.default_rng(0).normal(size=(65, 5)), np.eye(5)[truth]

    def twin():
        scores = X @ theta[:-1] + theta[-1]
        scores -= logsumexp(scores, axis=1, keepdims=True)
        return -np.vdot(targets, scores), X.T @ (np.exp(scores) - targets)

    versus(lambda: loss_and_gradient(as_matrix(X), theta, targets, 0, 0, len(X)), {"NumPy": twin})


@pytest.mark.parametrize("columns", ["clean", "badly scaled"])
def test_multinomial_fit(versus, columns):
    X, _, truth = simulate(10_000, 64, 10, 1)
    if columns == "badly scaled":
        X = (X + X[:, :1]) * np.logspace(-2, 2, 64)

    def fit():
        return Multinomial(X).fit(np.eye(5)[truth], 1.0)

    def value(model):
        coef, intercept = model if isinstance(model, tuple) else (model.coef_, model.intercept_)
        scores = X @ coef.T + intercept
        return (logsumexp(scores, axis=1) - scores[np.arange(len(X)), truth]).sum() + (
            coef**2
        ).sum() / 2

    solvers = {
        name: partial(LogisticRegression, solver=name) for name in ("newton-cholesky", "lbfgs")
    }
    versus(fit, as_close(solvers, (X, truth), value, value(fit())))


@pytest.mark.parametrize("answers", [10_000, 1_000_000])
@pytest.mark.parametrize(
    "method", [MajorityVote, pytest.param(DawidSkene, marks=pytest.mark.headline)]
)
def test_aggregation(versus, method, answers):
    _, frame, _ = simulate(answers // 5, 1, 1000, 5)
    tasks = frame.rename(columns={"item": "task", "annotator": "worker"})
    peer = getattr(aggregation, method.__name__)
    versus(
        lambda: method().fit(Responses.from_frame(frame)), {"crowd-kit": lambda: peer().fit(tasks)}
    )


@pytest.mark.headline
@pytest.mark.parametrize("method", [Raykar, CrowdClassifier])
def test_10000x64_50_annotators(versus, method):
    X, frame, _ = simulate(10_000, 64, 50, 3)
    large, more, _ = simulate(100_000, 64, 50, 3)
    versus(
        lambda: method().fit(X, Responses.from_frame(frame)),
        {"scikit-activeml's Raykar": lambda: peers.raykar(X, frame)},
        larger=lambda: method().fit(large, Responses.from_frame(more)),
    )


def test_7000x80_against_logistic_regression_on_the_vote(versus):
    X, frame, _ = simulate(7000, 80, 50, 3, n_classes=6)
    y = Responses.from_frame(frame)
    vote = y.counts().argmax(axis=1)
    versus(
        lambda: CrowdClassifier().fit(X, y),
        {"LogisticRegressionCV": lambda: LogisticRegressionCV().fit(X, vote)},
    )


def test_300x20_against_a_tuned_logistic_regression(versus):
    X, frame, _ = simulate(300, 20, 10, 3)
    versus(
        lambda: CrowdClassifier().fit(X, Responses.from_frame(frame)),
        {"tuned logistic regression": lambda: peers.drop_unsure(X, frame)},
    )


@pytest.mark.parametrize("rows", [1, 1_000_000])
@pytest.mark.parametrize("kernel", [True, False])
def test_prediction(versus, kernel, rows):
    """The kernel is set beside scikit-learn's kernel model of the same size."""
    X, digit = load_digits(return_X_y=True)
    ours, peer = CrowdClassifier(kernel=kernel).fit(X, digit), LogisticRegression()
    if kernel:
        peer = make_pipeline(Nystroem(n_components=len(ours.predictor_.landmarks)), peer)
    peer.fit(X, digit)
    X = np.resize(X, (rows, 64))

    def in_batches():
        return [peer.predict(X[start : start + 20_000]) for start in range(0, rows, 20_000)]

    versus(lambda: ours.predict(X), {"scikit-learn": in_batches})


@pytest.mark.parametrize("annotators", [50, 500])
def test_consensus_and_issues(versus, annotators):
    X, frame, _ = simulate(2000, 64, annotators, 5)
    versus(
        lambda: CrowdClassifier().fit(X, Responses.from_frame(frame)),
        {"tuned logistic regression and CROWDLAB": lambda: peers.cleanlab(X, frame)},
    )


@pytest.mark.parametrize("method", [DawidSkene, Raykar, CrowdClassifier])
def test_memory_for_a_million_answers(note, method):
    X, frame, _ = simulate(200_000, 100, 10_000, 5)
    peak = peak_memory(lambda: method().fit(X, Responses.from_frame(frame))) + X.nbytes
    note(f"{peak / 1e9:.2f} GB with X, at 200,000 x 100 and 10,000 annotators")
    assert peak < 2e9
