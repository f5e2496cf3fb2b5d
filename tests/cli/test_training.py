"""What `fit` writes and says once the inputs are read."""

import numpy as np
import pandas as pd
import pytest

from unsure_learn.cli.inputs import Inputs
from unsure_learn.cli.training import train
from unsure_learn.crowd import DawidSkene, MajorityVote
from unsure_learn.io.reading import Question
from unsure_learn.models import Model
from unsure_learn.report import findings
from unsure_learn.simulate import ds_annotators

X = np.random.default_rng(0).normal(size=(80, 2))
Y = ds_annotators(X, X[:, 0] > 0, 3, accuracy=0.95, random_state=0)
INPUTS = Inputs([Question("label", Y, {})], X)
TABLES = {"model.npz", "labels.csv", "consensus.csv", "annotators.csv", "issues.csv"}


@pytest.mark.parametrize("method", [("crowd", "CrowdClassifier"), ("leur", "LEUR")])
def test_it_says_what_the_report_says(method, tmp_path, capsys):
    train(INPUTS, *method, tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    _, verdict, agreement, step, *_, wrote = capsys.readouterr().out.splitlines()
    assert verdict.strip().startswith("The unsure answers")
    for text in (verdict.strip(), agreement.split()[1], step.removeprefix("Next:").strip()[:15]):
        assert text in html
    assert "report.html" in wrote


@pytest.mark.parametrize("method", [DawidSkene, MajorityVote])
def test_a_consensus_method_with_features_gives_a_classifier(method, tmp_path):
    train(INPUTS, "crowd", method.__name__, tmp_path)
    assert np.mean(Model.load(tmp_path).predict(X) == (X[:, 0] > 0)) > 0.85
    own, written = (
        method().fit(Y).consensus_.dropna(),
        pd.read_csv(tmp_path / "consensus.csv"),
    )
    np.testing.assert_allclose(written["confidence"][own.index], own["confidence"])
    assert written["label"].notna().all()


def test_without_the_report_nothing_is_refitted(tmp_path, capsys, monkeypatch):
    monkeypatch.delattr(findings, "compare")
    (tmp_path / "report.html").write_text("old")
    train(INPUTS, "crowd", "CrowdClassifier", tmp_path, report=False)
    assert "report.html is from an earlier run" in capsys.readouterr().err


def test_an_interrupted_report_loses_nothing_else(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(findings, "compare", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(INPUTS, "crowd", "CrowdClassifier", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == TABLES
