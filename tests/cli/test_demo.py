import re
from pathlib import Path

import pandas as pd
import pytest

from unsure_learn.cli import main


def test_the_demo_runs_the_main_job_and_then_shows_the_gain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="0"):
        main(["demo"])
    printed, warned = capsys.readouterr()
    assert "Warning" not in warned
    for name in "report.html", "labels.csv", "next.csv":
        assert str(Path("unsure-learn-demo", name)) in printed
        assert Path("unsure-learn-demo", name).is_file()
    assert len(pd.read_csv("unsure-learn-demo/labels.csv")) == 2673
    assert pd.read_csv("unsure-learn-demo/next.csv")["item"].nunique() == 100
    without, with_them = map(float, re.findall(r"([\d.]+)%  \(", printed))
    assert with_them < 0.75 * without


def test_the_demo_leaves_other_work_alone(tmp_path, capsys):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(SystemExit, match="1"):
        main(["demo", "--out", str(tmp_path)])
    assert "holds other work" in capsys.readouterr().err
    assert (tmp_path / "labels.csv").read_text() == "mine"
