"""Reading answers, making features, and whole commands, beside pandas and scikit-learn."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from unsure_learn import read_responses
from unsure_learn.features import Recipe, read_items
from unsure_learn.io import write_csv

FORMS = {
    "long": ("item,annotator,label", "img_{0},w{1},{2}"),
    "integer_ids": ("item,annotator,label", "{0},{1},{2}"),
    "wide": ("item,a,b,c,d,e", "img_{},{},{},{},{},{}"),
    "mturk": (
        "HITId,AssignmentId,WorkerId,AssignmentStatus,Input.url,Answer.pet.label",
        '"H{0}","A{3}","W{1}","Approved","https://example.com/{0}.jpg","{2}"',
    ),
}
FIT_SCRIPT = """
import sys, joblib, pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
answers = pd.read_csv("answers.csv").query("label != 'unsure'")
X = pd.read_csv("items.csv", index_col="item").loc[answers["item"]]
folds = list(GroupKFold(5).split(X, groups=answers["item"]))
model = make_pipeline(StandardScaler(), LogisticRegressionCV(cv=folds, scoring="neg_log_loss"))
joblib.dump(model.fit(X, answers["label"]), "model.joblib")
"""
PREDICT_SCRIPT = """
import joblib, pandas as pd
model, X = joblib.load("model.joblib"), pd.read_csv("items.csv", index_col="item")
table = pd.DataFrame(model.predict_proba(X), X.index, model.classes_)
table.insert(0, "label", table.idxmax(axis=1))
table.to_csv("theirs.csv")
"""


def python(*arguments, cwd=None):
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def write_answers(path, n, form):
    rng = np.random.default_rng(0)
    item, person = rng.integers(n // 5, size=n), rng.integers(1000, size=n)
    label = rng.choice(["cat", "dog", "bird", "fish", "not sure"], n)
    header, line = FORMS[form]
    if form == "wide":
        rows = zip(range(n // 5), *label.reshape(5, -1).tolist(), strict=True)
    else:
        rows = zip(item.tolist(), person.tolist(), label.tolist(), range(n), strict=True)
    path.write_text("\n".join([header, *(line.format(*row) for row in rows)]))
    return path


def texts(n):
    """Words of a Zipf distribution, 30 to a text."""
    rng = np.random.default_rng(0)
    letters = list("etaoinshrdlucmfw")
    words = np.array(["".join(rng.choice(letters, rng.integers(2, 10))) for _ in range(20_000)])
    return [" ".join(row) for row in words[rng.zipf(1.2, (n, 30)) % len(words)].tolist()]


def table(n):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((n, 20)) < 0.02, np.nan, rng.normal(size=(n, 20)))
    kinds = {f"kind{k}": rng.choice(list("abcdefgh"), n) for k in range(5)}
    return pd.DataFrame(X * np.logspace(-2, 2, 20)).add_prefix("x").assign(**kinds)


@pytest.mark.parametrize("form", FORMS)
def test_read_1_000_000_answers(versus, tmp_path, form):
    path = write_answers(tmp_path / "answers.csv", 1_000_000, form)
    versus(lambda: read_responses(path), {"read_csv alone": lambda: pd.read_csv(path, dtype=str)})


def test_read_100_000_answers(versus, tmp_path):
    path, larger = (write_answers(tmp_path / f"{n}.csv", n, "long") for n in (10**5, 10**6))
    versus(
        lambda: read_responses(path),
        {"read_csv alone": lambda: pd.read_csv(path, dtype=str)},
        larger=lambda: read_responses(larger),
    )


def test_features_from_5_000_texts(versus):
    larger = pd.DataFrame({"text": texts(50_000)})
    frame = larger[:5000]
    peer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), min_df=2, sublinear_tf=True),
    )
    versus(
        lambda: Recipe.fit(frame),
        {"TfidfVectorizer, same n-grams": lambda: peer.fit_transform(frame["text"])},
        larger=lambda: Recipe.fit(larger),
    )


@pytest.mark.parametrize("n", [1000, 100_000])
def test_features_from_a_table(versus, n):
    frame = table(n)
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    peer = make_column_transformer(
        (numbers, make_column_selector("^x")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector("^kind")),
    )
    peers = {"ColumnTransformer": lambda: peer.fit_transform(frame)}
    versus(lambda: Recipe.fit(frame), peers, memory=True)


def test_write_200_000_predictions(versus, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(3), 200_000))
    frame = frame.assign(item=[f"img_{k}" for k in frame.index], label="cat")
    path = tmp_path / "predictions.csv"
    versus(lambda: write_csv(frame, path), {"to_csv": lambda: frame.to_csv(path, index=False)})


@pytest.mark.parametrize(
    "ours",
    [
        ("-m", "unsure_learn", "--help"),
        ("-c", "import unsure_learn"),
        ("-c", "from unsure_learn import LEUR, CrowdClassifier"),
    ],
    ids=["help", "import", "import_estimators"],
)
def test_start_up(versus, ours):
    theirs = "import sklearn.linear_model, pandas"
    versus(python(*ours), {theirs: python("-c", theirs)})


def write_items(folder, n):
    """Items of 20 correlated features, of which the first 3 decide the class."""
    mixing = np.random.default_rng(0).normal(size=(20, 20)) / 4
    X = np.random.default_rng(n).normal(size=(n, 20)) @ mixing
    frame = pd.DataFrame(X.round(4)).add_prefix("x").reset_index(names="item")
    write_csv(frame, folder / "items.csv")
    return X


def fits(folder, n, method="crowd"):
    """Our command and the script, on items each answered by 3 of 30 simulated annotators."""
    rng, item = np.random.default_rng(0), np.repeat(np.arange(n), 3)
    code = (write_items(folder, n)[item, :3] + rng.normal(size=(3 * n, 3))).argmax(axis=1)
    label = np.where(rng.random(3 * n) < 0.1, "unsure", np.array(["a", "b", "c"])[code])
    answers = {"item": item, "annotator": (item + np.arange(3 * n) % 3 * 7) % 30, "label": label}
    write_csv(pd.DataFrame(answers), folder / "answers.csv")
    arguments = "-m unsure_learn fit answers.csv --features items.csv --out run --no-report"
    return python(*arguments.split(), "--method", method, cwd=folder), python(
        "-c", FIT_SCRIPT, cwd=folder
    )


@pytest.mark.parametrize("n", [1000, 333_334], ids=["3_000_answers", "1_000_000_answers"])
def test_fit_command(versus, tmp_path, n):
    ours, script = fits(tmp_path, n)
    versus(ours, {"a LogisticRegressionCV script": script})


@pytest.mark.parametrize(
    ("n", "method"),
    [(1, "crowd"), (1_000_000, "crowd"), (1_000_000, "leur")],
    ids=["1_row", "1_000_000_rows", "1_000_000_rows_linear"],
)
def test_predict_command(versus, tmp_path, n, method):
    for fit in fits(tmp_path, 1000, method):
        fit()
    write_items(tmp_path, n)
    arguments = "-m unsure_learn predict run --features items.csv --out ours.csv"
    peer = python("-c", PREDICT_SCRIPT, cwd=tmp_path)
    versus(python(*arguments.split(), cwd=tmp_path), {"a scikit-learn script": peer})


def test_read_300_000_items(versus, tmp_path):
    write_items(tmp_path, 300_000)
    path = tmp_path / "items.csv"
    versus(lambda: read_items(path), {"read_csv alone": lambda: pd.read_csv(path)})
