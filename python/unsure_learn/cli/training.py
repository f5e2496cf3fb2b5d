"""Fits the method that `fit` was given, and writes the results."""

from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.cli.console import check_not_input, progress, say, warn, with_options
from unsure_learn.cli.inputs import Inputs
from unsure_learn.crowd.tagging import TagClassifier
from unsure_learn.crowd.verdicts import CARELESS
from unsure_learn.io import write_csv
from unsure_learn.io.reading import Question
from unsure_learn.io.runs import OUTPUTS, QUESTIONS, folder_names, question_folders
from unsure_learn.models import Model
from unsure_learn.project.quality import exported_accuracy
from unsure_learn.report import Report
from unsure_learn.report.baseline import DawidSkeneRegression, MajorityVoteRegression
from unsure_learn.responses import find_ids
from unsure_learn.responses.tags import NO, YES

#: The methods that only give a consensus, and what adds a classifier to each.
_CONSENSUS = {"DawidSkene": DawidSkeneRegression, "MajorityVote": MajorityVoteRegression}


def train(
    inputs: Inputs, package: str, name: str, out: Path, report: bool = True, show_items: bool = True
) -> None:
    """Fits each question. If there are several, each gets a folder."""
    method = getattr(import_module(f"unsure_learn.{package}"), name)
    if inputs.X is not None and name in _CONSENSUS:
        method = _CONSENSUS[name]
    elif inputs.X is None and name not in ("CrowdClassifier", *_CONSENSUS):
        raise ValueError(f"{name} needs --features. The default method does without.")
    if inputs.gold_given and "gold" not in signature(method.fit).parameters:
        raise ValueError(f"{name} cannot use --gold. The default method can.")
    if inputs.machines and "machines" not in signature(method).parameters:
        raise ValueError(f"{name} cannot use --machine. The default method can.")

    names = [question.name for question in inputs.questions]
    folders = [out / folder for folder in folder_names(names)] if len(names) > 1 else [out]
    check_not_input([folder / file for folder in folders for file in OUTPUTS], list(inputs.files))
    if len(names) > 1 and (out / QUESTIONS).exists() and not question_folders(out):
        raise ValueError(f"{out / QUESTIONS} would be overwritten. Choose another --out.")
    for question, folder in zip(inputs.questions, folders, strict=True):
        if len(names) > 1:
            say(f"\nQuestion:   {question.name}")
        ticked = question.tag is not None or (
            len(names) > 1 and list(question.y.classes) == [NO, YES]
        )
        if name == "CrowdClassifier" and ticked:
            _train_one(inputs, question, TagClassifier, "TagClassifier", folder, report, show_items)
        else:
            _train_one(inputs, question, method, name, folder, report, show_items)
    if len(names) > 1:
        write_csv(
            pd.DataFrame({"question": names, "folder": [f.name for f in folders]}), out / QUESTIONS
        )
        say(f"\nWrote:      {QUESTIONS} in {out}")
        _warn_of_old(out, [])
    elif question_folders(out):  # or `predict` would use the models of an earlier run
        (out / QUESTIONS).unlink()


def _train_one(
    inputs: Inputs,
    question: Question,
    method: Any,
    name: str,
    out: Path,
    report: bool,
    show_items: bool,
) -> None:
    X, y, gold = inputs.X, question.y, question.gold or None
    machines = [who for who in inputs.machines if who in y.annotators.tolist()]
    estimator = method(**({"machines": machines} if machines else {}))
    takes = signature(estimator.fit).parameters
    with progress() as show:
        extras = {"gold": gold, "progress": show}
        estimator.fit(X, y, **{key: value for key, value in extras.items() if key in takes})
        found = Report(
            estimator,
            X,
            y,
            gold,
            items=inputs.items if show_items else None,
            accuracy=exported_accuracy(inputs.files[0]) if inputs.files else None,
            progress=show,
        )
        tables = {
            "labels.csv": _labels(estimator, found, X, question).iloc[inputs.order],
            "consensus.csv": found.consensus,
            "annotators.csv": found.annotators,
            "issues.csv": found.issues,
        }
        if machines:
            tables["machines.csv"] = estimator.machine_report_
        written = list(tables)
        if X is not None:
            Model.from_estimator(estimator, inputs.recipe).save(out / "model.npz")
            written.insert(0, "model.npz")
        for file, table in tables.items():
            write_csv(table, out / file)
        # Last, so that an interrupted cross-validation loses nothing else.
        if report:
            found.save(out / "report.html")
            written.append("report.html")

    gamma = (
        getattr(estimator, "gamma_", None) if found.n_unsure and name.startswith("LEUR") else None
    )
    say(f"Method:     {name}" + ("" if gamma is None else f" (gamma = {gamma:.2g})"))
    if not getattr(estimator, "checked_", True):
        warn("Only machines have answered. The labels are their vote, and nothing has checked it.")
    if report:
        _summarise(found)
    else:
        careless = found.annotators[found.annotators["verdict"] == CARELESS]
        for person in careless.head(3).itertuples():
            say(f"Careless:   {person.annotator}. {person.reason}")
    _warn_of_old(out, written)
    say(f"Wrote:      {', '.join(written)} in {out}")


def _labels(estimator: Any, found: Report, X: Any, question: Question) -> pd.DataFrame:
    """A row for every item: the consensus where there is one, and else the classifier's label."""
    y, classes = question.y, found.crowd.classes_
    if hasattr(estimator, "labels_"):
        table, proba = estimator.labels_, estimator.labels_proba_
    else:
        proba = np.full((len(y), len(classes)), np.nan) if X is None else estimator.predict_proba(X)
        known = getattr(estimator, "consensus_proba_", found.crowd.consensus_proba_)
        rows, sure = find_ids(found.consensus["item"], y.items), ~np.isnan(known).any(axis=1)
        proba[rows[sure]] = known[sure]
        label = np.where(np.isnan(proba[:, 0]), np.array(None), classes[proba.argmax(axis=1)])
        label[rows] = found.consensus["label"]  # which settles ties
        answers = np.bincount(y.row, minlength=len(y))
        table = pd.DataFrame(
            {"item": y.items, "label": label, "confidence": proba.max(axis=1), "answers": answers}
        )
    return table.assign(**{f"p_{name}": proba[:, k] for k, name in enumerate(classes)})


def _warn_of_old(out: Path, written: list[str]) -> None:
    for file in OUTPUTS:
        if file not in written and (out / file).exists():
            warn(f"{out / file} is from an earlier run: this one wrote none.")


def _summarise(found: Report) -> None:
    if found.verdict:
        say(f"            {found.verdict}")
    if found.comparison:
        ours, baseline = (found.comparison.table.loc[row] for row in ("method", "baseline"))
        say(
            f"Agreement:  {ours.agreement:.1%} ± {100 * ours.margin:.1f} with held-out answers; "
            f"logistic regression on the sure answers, {baseline.agreement:.1%}"
        )
    for number, step in enumerate(found.steps[:3]):
        say(f"{'' if number else 'Next:':12}{with_options(step.action)}")
        say(f"{'':14}{with_options(step.reason)}")
