"""Three simulated people: one careful, one who mostly guesses, and one who is often unsure."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unsure_learn import UNSURE, Session
from unsure_learn.cli import main
from unsure_learn.project import Catalogue

PEOPLE = ("careful", "guesser", "doubter")


def answer(rng, name, truth, n_classes):
    if name == "guesser" and rng.random() < 0.75:
        return int(rng.integers(n_classes))
    if name == "doubter" and rng.random() < 0.45:
        return UNSURE
    return int(truth if rng.random() < 0.95 else (truth + rng.integers(1, n_classes)) % n_classes)


@pytest.fixture
def run_team(tmp_path, make_site):
    """Gives the owner's page, the report, and the verdicts on the page and in annotators.csv."""

    def run(seed, with_gold, n_classes=3):
        rng, folder = np.random.default_rng(seed), tmp_path / str(seed)
        truth = rng.integers(n_classes, size=600)
        X = rng.normal(size=(600, 10)) + 3.3 * np.eye(10)[truth]
        options = {"gold": dict(enumerate(truth[:30]))} if with_gold else {"overlap": 3}
        session = Session(
            X, range(n_classes), path=folder, random_state=seed, refit_every=15, **options
        )
        with session.batch():
            for name in PEOPLE * 100:
                query = session.ask(name)
                session.tell(query, answer(rng, name, truth[query.item], n_classes))
        site = make_site(session, Catalogue(folder))
        files = {file.stem: str(file) for file in site.project.export(folder / "out")}
        command = ["fit", files["answers"], "--features", files["pool"], "--out", str(folder)]
        with pytest.raises(SystemExit, match="0"):
            main(command + ["--gold", files.get("gold-labels")] * with_gold)
        tables = site.project.assess().annotators, pd.read_csv(folder / "annotators.csv")
        verdicts = [table.set_index("annotator")["verdict"].to_dict() for table in tables]
        return site, Path(folder, "report.html").read_text("utf-8"), *verdicts

    return run


@pytest.mark.parametrize("with_gold", [False, True])
def test_the_page_the_report_and_the_terminal_name_the_guesser(run_team, with_gold, capsys):
    site, report, on_page, in_file = run_team(0, with_gold)
    expected = {"guesser": "careless", "doubter": "often unsure", "careful": "sound"}
    assert list(on_page.items()) == list(in_file.items()) == list(expected.items())
    assert "1 careless guesser. Often unsure: doubter." in site.text().replace(" .", ".")
    assert "guesser" in capsys.readouterr().out
    assert "“guesser” seems to guess" in report
    assert "Do not rely" not in report
    figure = f"{site.session.estimated_accuracy()['accuracy'].iloc[-1]:.0%}"
    assert f"right on about {figure}" in site.text()
    assert f"{figure} accurate" in report


@pytest.mark.slow
@pytest.mark.parametrize("with_gold", [False, True])
def test_the_guesser_is_named_over_20_seeds(run_team, with_gold):
    runs = [run_team(seed, with_gold, 2 + seed % 3)[2:] for seed in range(100, 120)]
    for verdicts in zip(*runs, strict=True):
        careless = (pd.DataFrame(verdicts) == "careless").sum()
        print(careless.to_dict())
        assert careless["guesser"] >= 18
        assert careless["careful"] == careless["doubter"] == 0
