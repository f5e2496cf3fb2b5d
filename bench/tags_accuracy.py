"""Micro-F1 of `fit` and `predict` on new items with tags, beside one-against-rest regressions.

python bench/tags_accuracy.py DATA/brighter_ron
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_union


def ours(answers, train, test):
    with TemporaryDirectory() as folder:
        for name, table in {"answers": answers, "train": train, "test": test}.items():
            table.to_csv(Path(folder) / f"{name}.csv", index=False)
        for line in (
            "fit answers.csv --features train.csv --out run --no-report",
            "predict run --features test.csv --out predicted.csv",
        ):
            command = [sys.executable, "-m", "unsure_learn", *line.split()]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return pd.read_csv(Path(folder) / "predicted.csv") == "yes"


def peers(answers, train, test):
    votes = answers["label"].str.get_dummies("|").groupby(answers["item"]).mean().loc[train["item"]]
    tfidf = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), min_df=2, sublinear_tf=True),
    )
    X, new = tfidf.fit_transform(train["text"]), tfidf.transform(test["text"])
    for scoring, weights in {"neg_log_loss": [None], "f1": [None, "balanced"]}.items():
        grid = {"C": [0.3, 1, 3, 10, 30], "class_weight": weights}
        model = LogisticRegression(solver="liblinear", dual=True, random_state=0)
        search = GridSearchCV(
            model, grid, scoring=scoring, cv=KFold(3, shuffle=True, random_state=0)
        )
        tags = votes.columns.drop("none")
        predicted = {tag: search.fit(X, votes[tag] > 0.5).predict(new) for tag in tags}
        yield f"logistic regressions, tuned for {scoring}", pd.DataFrame(predicted)


def main(folder):
    answers, items, truth = (
        pd.read_csv(folder / f"{n}.csv") for n in ("responses", "items", "truth")
    )
    truth = truth.set_index("item")["label"].str.get_dummies("|").drop(columns="none")
    scores = {}
    for rows, rest in KFold(4, shuffle=True, random_state=0).split(items):
        train, test = items.iloc[rows], items.iloc[rest]
        given = answers[answers["item"].isin(train["item"])]
        for name, predicted in (("fit", ours(given, train, test)), *peers(given, train, test)):
            score = f1_score(truth.loc[test["item"]], predicted[truth.columns], average="micro")
            scores.setdefault(name, []).append(100 * score)
    for name, folds in scores.items():
        print(f"{name}: {np.mean(folds):.1f} (folds {np.round(folds, 1)})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
