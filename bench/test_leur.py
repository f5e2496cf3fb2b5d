"""The LEUR family beside scikit-learn, ReHLine and dask-glm, at an equal objective gap."""

import time
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from bench.conftest import as_close, best_time, peak_memory
from bench.inputs import answers, features
from unsure_learn import LEUR, LEURPC, LEURNaive, expand_unsure
from unsure_learn.optimize.matrix import as_matrix
from unsure_learn.optimize.problem import Losses, Problem

pytestmark = pytest.mark.filterwarnings("ignore")


def objective(model, X, y, weight=1.0, hinge=False):
    w = np.ravel(model.coef_)
    margin = (2.0 * y - 1) * (X @ w + getattr(model, "intercept_", 0))
    return (
        np.sum(weight * (np.maximum(0, 1 - margin) if hinge else np.logaddexp(0, -margin)))
        + w @ w / 2
    )


def logistic(*solvers, **options):
    return {
        name: partial(LogisticRegression, solver=name, max_iter=2000, **options) for name in solvers
    }


def against_logistic(versus, n, d, kind, **options):
    X = features(n, d, kind)
    y = answers(X, kind, unsure=0.01 if kind == "imbalanced" else 0.2)
    model, data = LEUR(gamma=1, alpha=1, n_jobs=1), expand_unsure(X, y, 1)
    solvers = ["lbfgs", "newton-cg"] + ["newton-cholesky"] * (d < 1000) + ["liblinear"] * (n <= 100)
    value = partial(objective, X=data[0], y=data[1], weight=data[2])
    peers = logistic(*solvers)
    if n <= 100:  # it penalises the intercept, unless that is scaled up
        peers |= logistic("liblinear", intercept_scaling=1000)
    peers = as_close(peers, data[:2], value, value(model.fit(X, y)))
    versus(lambda: model.fit(X, y), peers, **options)


@pytest.mark.headline
@pytest.mark.parametrize("kind", ["clean", "correlated"])
@pytest.mark.parametrize(("n", "d"), [(100, 30), (5000, 100), (200_000, 100), (20_000, 768)])
def test_leur(versus, n, d, kind):
    against_logistic(versus, n, d, kind, memory=n > 5000)


@pytest.mark.parametrize(
    ("n", "d", "kind"),
    [
        (300, 5000, "clean"),
        (1_000_000, 10, "clean"),
        (12_000, 700, "clean"),
        (8000, 512, "embeddings"),
        (50_000, 200, "float32"),
        (15_000, 512, "float32"),
        (30_000, 60, "scaled"),
        (50_000, 50, "imbalanced"),
    ],
)
def test_leur_other_inputs(versus, n, d, kind):
    against_logistic(versus, n, d, kind)


@pytest.mark.parametrize(
    ("model", "n", "d", "kind", "options"),
    [
        (LEUR(gamma=1, alpha=1), 20_000, 768, "correlated", {}),
        (LEUR(gamma=1, alpha=1), 200_000, 100, "clean", {}),
        (LEUR(gamma=1, alpha=1), 20_000, 384, "embeddings", {"classes": 10}),
        (LEUR("hinge", gamma=0, alpha=1), 20_000, 384, "embeddings", {"classes": 10}),
        (LEUR(), 10_000, 384, "embeddings", {}),
        (LEUR(), 10_000, 384, "embeddings", {"classes": 10}),
        (LEURPC(gamma=1, alpha=1, eta=10), 20_000, 100, "correlated", {"annotators": 200}),
    ],
    ids=["wide", "tall", "classes", "hinge-classes", "tuned", "tuned-classes", "personal"],
)
def test_second_thread(note, model, n, d, kind, options):
    X = features(n, d, kind)
    y = answers(X, **options)
    one, two = (best_time(partial(model.set_params(n_jobs=j).fit, X, y), 1.5) for j in (1, 2))
    note(f"{one / two:7.2f}x  {two * 1e3:9.2f} ms  against one thread")


@pytest.mark.parametrize(("n", "d"), [(200_000, 100), (20_000, 768)])
def test_leur_in_passes(note, n, d):
    X = features(n, d)
    fit = partial(LEUR(gamma=1, alpha=1, n_jobs=1).fit, X, answers(X))
    with threadpool_limits(1):
        products = best_time(fit) / best_time(partial(X.dot, np.ones(d)))
    note(f"a fit takes as long as {products:.1f} products X @ w")


@pytest.mark.parametrize(
    ("loss", "n", "d", "kind"),
    [
        ("log", 20_000, 50_000, "text"),
        ("log", 4000, 15_000, "text"),
        ("log", 60_000, 100_000, "text"),
        ("hinge", 20_000, 50_000, "text"),
        ("hinge", 4000, 15_000, "text"),
        ("hinge", 60_000, 100_000, "text"),
        ("hinge", 2000, 768, "embeddings"),
        ("hinge", 15_000, 384, "embeddings"),
        ("hinge", 100, 30, "clean"),
        ("hinge", 5000, 100, "clean"),
        ("hinge", 20_000, 768, "clean"),
    ],
)
def test_leur_no_intercept(versus, loss, n, d, kind):
    from rehline import plqERM_Ridge

    X = features(n, d, kind)
    y = answers(X, unsure=0).code
    model = LEUR(loss, gamma=0, alpha=1, fit_intercept=False)
    if loss == "log":
        peers = logistic("liblinear", "lbfgs", fit_intercept=False)
        peers["liblinear, dual"] = partial(peers["liblinear"], dual=True)
    else:
        peers = {
            "LinearSVC": partial(
                LinearSVC, loss="hinge", fit_intercept=False, max_iter=2000 if d > 500 else 10**6
            )
        }
        if kind != "text":
            peers["ReHLine"] = partial(
                plqERM_Ridge, loss={"name": "svm"}, C=1, max_iter=2000 if d > 500 else 10**6
            )
    value = partial(objective, X=X, y=y, hinge=loss == "hinge")
    peers = as_close(
        peers, (X, 2 * y - 1), value, value(model.fit(X, y)), 5e-5 if loss == "hinge" else 1e-6
    )
    versus(lambda: model.fit(X, y), peers)


@pytest.mark.parametrize(
    ("n", "d", "kind", "classes"),
    [
        (100, 30, "clean", 2),
        (1000, 384, "correlated", 2),
        (5000, 100, "correlated", 2),
        (100_000, 50, "clean", 2),
        (5000, 20_000, "text", 2),
        (3000, 64, "correlated", 10),
    ],
)
def test_leur_self_tuned(versus, n, d, kind, classes):
    X = features(n, d, kind)
    y = answers(X, classes=classes)
    sure = expand_unsure(X, y, 0)[:2]
    solvers = ["lbfgs"] + ["newton-cholesky"] * (d * classes < 300)
    peers = {
        f"LogisticRegressionCV, {s}": partial(LogisticRegressionCV(solver=s).fit, *sure)
        for s in solvers
    }
    versus(lambda: LEUR(n_jobs=1).fit(X, y), peers)


@pytest.mark.parametrize(("n", "classes"), [(20_000, 10), (3000, 50)])
def test_leur_many_classes(versus, n, classes):
    X = features(n, 64, "correlated")
    y = answers(X, classes=classes, unsure=0).code
    peers = {
        f"OneVsOneClassifier, {s}": partial(
            OneVsOneClassifier(LogisticRegression(solver=s)).fit, X, y
        )
        for s in ("lbfgs", "newton-cholesky")
    }
    versus(lambda: LEUR(gamma=0, alpha=1, n_jobs=1).fit(X, y), peers)


@pytest.mark.parametrize(("n", "kind"), [(20_000, "correlated"), (5000, "text")])
def test_leur_growth(versus, n, kind):
    (X, y), larger = (
        (X, answers(X))
        for X in (features(m, 20_000 if kind == "text" else 100, kind) for m in (n, 10 * n))
    )
    model, sure = LEUR(n_jobs=1), expand_unsure(X, y, 0)[:2]
    peers = {"LogisticRegressionCV": lambda: LogisticRegressionCV().fit(*sure)}
    versus(lambda: model.fit(X, y), peers, memory=True, larger=lambda: model.fit(*larger))


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize("n", [1, 1_000_000])
def test_leur_predict(versus, n, classes):
    X = features(max(n, 2000), 30)
    y = answers(X[:2000], classes=classes, unsure=0).code
    ours = LEUR(gamma=0, alpha=1, n_jobs=1).fit(X[:2000], y)
    peer = LogisticRegression() if classes == 2 else OneVsOneClassifier(LogisticRegression())
    peer.fit(X[:2000], y)
    method = "predict_proba" if classes == 2 else "predict"
    versus(
        partial(getattr(ours, method), X[:n]),
        {type(peer).__name__: partial(getattr(peer, method), X[:n])},
    )


@pytest.mark.parametrize("annotators", [50, 1000])
@pytest.mark.parametrize("kind", [pytest.param(LEURPC, marks=pytest.mark.headline), LEURNaive])
def test_personal(versus, kind, annotators):
    X = features(5000, 50, "correlated")
    y = answers(X, annotators=annotators, each=4)
    model = kind(gamma=1, alpha=1, n_jobs=1)
    if shared := kind is LEURPC:
        model.set_params(eta=10)
    model.fit(X, y)
    # The same objective as one logistic regression, with a block of columns for each annotator.
    scales = model.annotator_weights_[:, None] ** -0.5 if shared else np.ones((annotators, 1))
    own = np.column_stack([X, np.ones(len(X))])[y.row] * scales[y.annotator]
    columns = y.annotator[:, None] * 51 + np.arange(51)
    wide = sparse.csr_matrix((own.ravel(), columns.ravel(), np.arange(len(own) + 1) * 51))
    wide = sparse.hstack([X[y.row], wide], format="csr") if shared else wide
    data = expand_unsure(wide, y.to_frame()["label"], 1)[:2]
    theta = np.hstack([model.personal_coef_[:, 0], model.personal_intercept_])
    ours = LogisticRegression()
    ours.coef_, ours.intercept_ = theta.ravel(), 0
    if shared:
        theta = (theta - np.append(model.coef_, model.intercept_)) / scales
        ours.coef_, ours.intercept_ = np.append(model.coef_, theta), model.intercept_
    value = partial(objective, X=data[0], y=data[1])
    peers = logistic("lbfgs", "newton-cg", *["liblinear"] * (not shared), fit_intercept=shared)
    versus(lambda: model.fit(X, y), as_close(peers, data, value, value(ours)), memory=True)


def test_personal_scale(note):
    X = features(200_000, 100)
    y = answers(X, annotators=10_000, each=5)
    for model in LEURPC(), LEURPC(gamma=1, alpha=1, eta=10), LEURNaive():
        start = time.perf_counter()
        peak = peak_memory(partial(model.fit, X, y))
        note(
            f"{model}: 1,000,000 answers, {time.perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB"
        )


@pytest.mark.parametrize("d", [10, 100])
@pytest.mark.parametrize("loss", ["log", "hinge"])
def test_kernel(versus, loss, d):
    X = features(200_000, d)
    counts, x, gradient = answers(X).counts().T.copy(), np.full(d + 1, 0.1), np.empty(d + 1)
    kernel = Problem(as_matrix(X), counts, Losses(loss, "squared")).objective
    kernel.configure(1, 1)
    side, sure = counts[1] - counts[0], counts[0] + counts[1]

    def twin():
        z = X @ x[:-1] + x[-1]
        margin = side * z
        if loss == "log":
            values, slopes = np.logaddexp(0, -margin), expit(-margin)
        else:
            values, slopes = np.maximum(0, 1 - margin), margin < 1
        return sure @ values + counts[2] @ z**2, (2 * counts[2] * z - side * slopes) @ X

    versus(lambda: kernel.evaluate(x, gradient), {"NumPy": twin})


def test_dask(versus):
    import dask.array as da
    from dask_glm.algorithms import lbfgs, newton
    from distributed import Client, LocalCluster

    X = features(1_000_000, 50, "correlated")
    y = answers(X, unsure=0).code
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster):
        blocked, labels = (
            da.from_array(X, (125_000, -1)).persist(),
            da.from_array(y, 125_000).persist(),
        )
        # Next to no penalty, which is all that dask-glm's Newton solver offers.
        model = LEUR(gamma=0, alpha=1e-6, fit_intercept=False)
        peers = {
            "dask-glm, lbfgs": partial(lbfgs, blocked, labels, tol=1e-3),
            "dask-glm, newton": partial(newton, blocked, labels, tol=1e-3),
        }
        versus(lambda: model.fit(blocked, y), peers)
