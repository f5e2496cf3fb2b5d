"""Other libraries' crowd methods, on the coded answers of `crowd_data`."""

import numpy as np
from cleanlab.multiannotator import get_label_quality_multiannotator
from cleanlab.rank import get_label_quality_scores
from crowdkit.aggregation import DawidSkene
from skactiveml.classifier.multiannotator import AnnotatorLogisticRegression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold

from bench.crowd_data import load, responses, split
from unsure_learn.crowd import Raykar

NAMES = ["drop unsure + LR", "Dawid-Skene + LR", "scikit-activeml Raykar", "Nystroem + RidgeCV"]


def folds(X):
    """Five folds in which equal rows, and so the answers to one item, stay together."""
    return list(
        GroupKFold(5).split(X, groups=np.unique(X.round(6), axis=0, return_inverse=True)[1])
    )


def tuned_logistic(X, labels):
    """Logistic regression at the penalty with the best held-out log-likelihood.

    Returns the model and each row's out-of-fold probabilities, with a column for every code.
    """
    grid = np.logspace(-2.5, 2.5, 11) / X.var(axis=0).sum()
    held_out = np.full((len(grid), len(X), labels.max() + 1), 1e-6)
    for train, test in folds(X):
        model = LogisticRegression(warm_start=True, max_iter=300)
        for proba, C in zip(held_out, grid, strict=True):
            model.set_params(C=C).fit(X[train], labels[train])
            proba[np.ix_(test, model.classes_)] = model.predict_proba(X[test])
    best = np.log(held_out[:, np.arange(len(X)), labels] + 1e-12).sum(axis=1).argmax()
    return LogisticRegression(C=grid[best], max_iter=1000).fit(X, labels), held_out[best]


def sure(answers):
    return answers[answers["label"] >= 0]


def wide(answers):
    return sure(answers).pivot(index="item", columns="annotator", values="label")


def dawid_skene(answers, **options):
    """crowd-kit's label for each item with a sure answer."""
    table = sure(answers).rename(columns={"item": "task", "annotator": "worker"})
    return DawidSkene(**options).fit_predict(table).astype(int)


def drop_unsure(X, answers):
    answers = sure(answers)
    return tuned_logistic(X[answers["item"]], answers["label"].to_numpy())[0]


def dawid_skene_logistic(X, answers):
    labels = dawid_skene(answers)
    return tuned_logistic(X[labels.index], labels.to_numpy())[0]


def raykar(X, answers, alpha=1.0, **options):
    table = wide(answers)
    model = AnnotatorLogisticRegression(weights_prior=float(alpha), random_state=0, **options)
    return model.fit(X[table.index], table.to_numpy(dtype=float))


def kernel_ridge(X, answers, X_test):
    """Probabilities from ridge regression on each item's vote shares, with a Gaussian kernel.

    The leave-one-out error chooses the kernel's width as well as the penalty.
    """
    votes = sure(answers).groupby(["item", "label"]).size().unstack(fill_value=0)
    rows, counts, fits = X[votes.index], votes.sum(axis=1).to_numpy(), []
    for gamma in np.array([0.25, 0.5, 1, 2]) / rows.var(axis=0).sum():
        kernel = Nystroem(gamma=gamma, n_components=min(512, len(rows)), random_state=0)
        ridge = RidgeCV(np.logspace(-2, 2, 9))
        ridge.fit(kernel.fit_transform(rows), votes.to_numpy() / counts[:, None], np.sqrt(counts))
        fits.append((ridge, kernel))
    ridge, kernel = max(fits, key=lambda fit: fit[0].best_score_)
    shares = ridge.predict(kernel.transform(X_test)).clip(1e-3)
    return shares / shares.sum(axis=1, keepdims=True)


def cleanlab(X, answers):
    """CROWDLAB's consensus, and two of cleanlab's scores of how wrong each sure answer is.

    It is given out-of-fold probabilities from a tuned model of the majority vote, as its manual
    says; without features, the vote shares.
    """
    answers, table = sure(answers), wide(answers)
    votes = answers.groupby(["item", "label"]).size().unstack(fill_value=0).to_numpy()
    proba = votes / votes.sum(axis=1, keepdims=True)
    if X is not None:
        majority = (votes + np.random.default_rng(0).random(votes.shape) / 2).argmax(axis=1)
        proba = tuned_logistic(X[table.index], majority)[1]
    found = get_label_quality_multiannotator(
        table, proba, return_annotator_stats=False, verbose=False
    )
    rows = table.index.get_indexer(answers["item"])
    columns = table.columns.get_indexer(answers["annotator"])
    doubts = {
        "CROWDLAB": -found["detailed_label_quality"].to_numpy()[rows, columns],
        "self-confidence": -get_label_quality_scores(answers["label"].to_numpy(), proba[rows]),
    }
    return found["label_quality"]["consensus_label"], doubts


def probabilities(data, name, features, seed, budget):
    """Each peer's probabilities for the test items, and those of our Raykar."""
    crowd = load(data, name, features)
    answers, test = split(crowd, seed, budget)
    # Cross-validating scikit-activeml would take hours, so our fit of its model picks its penalty.
    rows = np.unique(answers["item"])
    X, y = crowd.X[rows], responses(crowd, answers)[rows]
    grid = {"alpha": np.logspace(1, -1.5, 6) * X.var(axis=0).sum()}
    ours = GridSearchCV(Raykar(tol=1e-3), grid, cv=folds(X)).fit(X, y).best_estimator_
    models = {
        NAMES[0]: drop_unsure(crowd.X, answers),
        NAMES[1]: dawid_skene_logistic(crowd.X, answers),
        NAMES[2]: raykar(crowd.X, answers, ours.alpha),
        "our Raykar": ours.set_params(tol=1e-4).fit(X, y),
    }
    found = {label: model.predict_proba(crowd.X[test]) for label, model in models.items()}
    return found | {NAMES[3]: kernel_ridge(crowd.X, answers, crowd.X[test])}


def consensus(data, name, features, share, seed):
    crowd = load(data, name, features)
    answers = crowd.answers.sample(frac=share, random_state=seed)
    return answers, dawid_skene(answers), *cleanlab(crowd.X, answers)
