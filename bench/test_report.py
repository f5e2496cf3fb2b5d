"""What the report adds to a fit, and the agreement figures beside their peers."""

import subprocess
import sys
import time
import timeit
from functools import partial

import numpy as np
import pandas as pd
import pytest
from crowdkit.metrics.data import alpha_krippendorff
from sklearn.metrics import roc_auc_score

from bench import crowd_data
from bench.conftest import peak_memory
from unsure_learn import CrowdClassifier, Responses
from unsure_learn.crowd import fleiss_kappa, near_to_far
from unsure_learn.crowd.verdicts import (
    CARELESS,
    CONCERNS,
    FEWEST_ANSWERS,
    judge_annotators,
)
from unsure_learn.report import Report


def simulate(n_items, n_features, n_people, n_classes):
    """Features, and five simulated answers to each item, a tenth of them unsure."""
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_items)
    X = rng.normal(size=(n_items, n_features))
    X += rng.normal(0, 3 / n_features**0.5, (n_classes, n_features))[truth]
    row = np.arange(n_items).repeat(5)
    code = np.where(rng.random(len(row)) < 0.7, truth[row], rng.integers(n_classes, size=len(row)))
    code[rng.random(len(row)) < 0.1] = n_classes
    person = rng.integers(n_people, size=len(row))
    sizes = {"items": n_items, "annotators": n_people, "classes": np.arange(n_classes)}
    return X, Responses.from_codes(row, person, code, **sizes)


@pytest.mark.parametrize(
    ("n_items", "n_people", "n_classes"),
    [(500, 20, 5), (20_000, 1000, 5), (200_000, 10_000, 5), (6000, 1000, 100)],
)
def test_report_beside_the_fit(note, n_items, n_people, n_classes):
    X, y = simulate(n_items, 64, n_people, n_classes)
    model, pages = CrowdClassifier(), []
    cpu = partial(timeit.timeit, timer=time.process_time, number=1)
    fit = cpu(lambda: model.fit(X, y))
    report = cpu(lambda: pages.append(Report(model, X, y).to_html()))
    text = f"{report / fit:7.2f} of the fit's {fit:.1f} s; a page of {len(pages[0]) / 1e3:.0f} kB"
    if n_classes < 100:
        text += f"; {peak_memory(lambda: Report(model, X, y).to_html()) / 1e6:.0f} MB"
    note(text)


@pytest.mark.parametrize("name", ["convabuse", "lidc", "music_genre"])
def test_report_in_the_command(note, data, tmp_path, name):
    command = [sys.executable, "-m", "unsure_learn", "fit", data / name / "responses.csv"]
    command += ["--features", data / name / "features.npz", "--out", tmp_path]
    command += ["--unsure", "Ambiguous", "--unsure", "Indeterminate"]

    def seconds(*options):
        return min(
            timeit.repeat(
                lambda: subprocess.run([*command, *options], check=True, capture_output=True),
                number=1,
                repeat=3,
            )
        )

    plain = seconds("--no-report")
    note(f"{seconds() / plain - 1:+7.0%} on {plain:.1f} s with --no-report")


def flagged(y, verdicts=CONCERNS):
    judged = judge_annotators(CrowdClassifier().fit(None, y))
    return judged["annotator"][judged["verdict"].isin(verdicts)].tolist()


@pytest.mark.parametrize("name", ["agg_bluebirds", "agg_dog", "music_genre", "weather_cf"])
def test_useless_annotators_are_named(note, data, name):
    """A random 30% of the real annotators are made to guess, repeat one class, or be unsure."""
    crowd = crowd_data.load(data, name)
    sizes, n_classes = crowd.answers["annotator"].value_counts(), crowd.truth.max() + 1
    named = []
    for seed in range(1000, 1010):
        rng, answers = np.random.default_rng(seed), crowd.answers.copy()
        spoilt = sizes.sample(frac=0.3, random_state=seed)
        for kind, person in enumerate(spoilt.index):
            guesses = rng.integers(n_classes, size=spoilt[person])
            answers.loc[answers["annotator"] == person, "label"] = (guesses, guesses[0], -1)[
                kind % 3
            ]
        y = crowd_data.responses(crowd, answers)
        found = flagged(y)
        named += [person in found for person in spoilt.index[spoilt >= FEWEST_ANSWERS]]
    real = flagged(crowd_data.responses(crowd, crowd.answers), [CARELESS])
    judged = crowd.answers[
        (crowd.truth[crowd.answers["item"]] >= 0) & (crowd.answers["label"] >= 0)
    ]
    right = (judged["label"] == crowd.truth[judged["item"]]).groupby(judged["annotator"].isin(real))
    accuracy = ", ".join(f"{'named' if k else 'others'} {v:.0%}" for k, v in right.mean().items())
    note(f"{np.mean(named):7.1%} named; as given, {len(real)} of {len(sizes)} (right: {accuracy})")


def test_kappa(versus):
    y, larger = (simulate(n, 1, 200, 5)[1] for n in (20_000, 200_000))
    frame = pd.DataFrame({"task": y.row, "worker": y.annotator, "label": y.code})
    versus(
        lambda: fleiss_kappa(y, count_unsure=True),
        {"crowd-kit's Krippendorff alpha": lambda: alpha_krippendorff(frame)},
        larger=lambda: fleiss_kappa(larger, count_unsure=True),
    )


def test_near_to_far(versus):
    (X, y), (more, larger) = (simulate(n, 1, n // 20, 2) for n in (20_000, 200_000))
    frame = pd.DataFrame({"unsure": y.code == 2, "near": -abs(X[y.row, 0])})
    versus(
        lambda: near_to_far(y, X),
        {
            "roc_auc_score for each annotator": lambda: [
                roc_auc_score(own["unsure"], own["near"]) for _, own in frame.groupby(y.annotator)
            ]
        },
        larger=lambda: near_to_far(larger, more),
    )
