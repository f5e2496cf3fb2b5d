"""What `unsure-learn demo` shows."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from unsure_learn.cli import app
from unsure_learn.cli.console import say
from unsure_learn.datasets import load_lidc
from unsure_learn.io import write_csv
from unsure_learn.leur import LEUR
from unsure_learn.simulate import ds_annotators

SPLITS = 30


def show_main_job(out: Path) -> None:
    """Write the bundled answers as a user's files, and run `fit` and `next` on them."""
    answers, features, batch = out / "lidc-answers.csv", out / "lidc-features.csv", out / "next.csv"
    if out.exists() and not answers.exists() and (out.is_file() or any(out.iterdir())):
        raise ValueError(f"{out} holds other work. Choose a new folder with --out.")
    lidc = load_lidc()
    write_csv(lidc.y.to_frame(), answers)
    table = pd.DataFrame(lidc.X, columns=lidc.feature_names).round(5)
    table.insert(0, "item", lidc.y.items)
    write_csv(table, features)

    say("Radiologists rated 2,673 lung nodules as benign, malignant or unsure (LIDC-IDRI).")
    say("The source names nobody, so the annotators r0 to r3 are each nodule's readers in turn.")
    say("\n1. What is true, and whom can you trust?")
    _run("fit", answers, "--features", features, "--out", out)
    say("\n2. What should you ask next?")
    _run("next", answers, "--features", features, "--size", 100, "--out", batch)
    say(f"\nOpen {out / 'report.html'} in a browser. Each nodule's label is in")
    say(f"{out / 'labels.csv'}, and the next batch is in {batch}.")


def _run(*words: object) -> None:
    arguments = list(map(str, words))
    say(f"$ unsure-learn {shlex.join(arguments)}")
    app(arguments, standalone_mode=False)


def show_unsure_gain() -> None:
    say("\n3. What are the unsure answers worth, where they do mark the boundary?")
    say("A simulated annotator labels 100 handwritten digits as 3 or 8. It is right 80% of the")
    say("time, and unsure about the 20% nearest the boundary. LEUR's error on other digits, with")
    say(f"its standard error over {SPLITS} splits:")
    X, y = load_digits(return_X_y=True)
    X, y = X[np.isin(y, (3, 8))] / 16, y[np.isin(y, (3, 8))]
    boundary = LEUR(gamma=0, alpha=1).fit(X, y).decision_function(X)
    for name, model in {"without the unsure answers": LEUR(gamma=0), "with them": LEUR()}.items():
        errors = []
        for seed in range(SPLITS):
            train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [100])
            said = ds_annotators(X[train], y[train], 1, scores=boundary[train], random_state=seed)
            errors.append(100 * np.mean(model.fit(X[train], said).predict(X[test]) != y[test]))
        say(f"  {name:<28}{np.mean(errors):5.1f}%  ({np.std(errors, ddof=1) / SPLITS**0.5:.1f})")
