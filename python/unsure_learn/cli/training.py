"""Fits the method that `fit` was given, and writes the results."""

from importlib import import_module
from inspect import signature
from pathlib import Path

from unsure_learn.cli.console import progress, say, warn
from unsure_learn.cli.inputs import Inputs
from unsure_learn.io import write_csv
from unsure_learn.models import Model
from unsure_learn.report import Report
from unsure_learn.report.baseline import DawidSkeneRegression, MajorityVoteRegression

#: The methods that only give a consensus, and what adds a classifier to each.
_CONSENSUS = {"DawidSkene": DawidSkeneRegression, "MajorityVote": MajorityVoteRegression}


def train(inputs: Inputs, package: str, name: str, out: Path, report: bool = True) -> None:
    y, X, recipe, gold, gold_given = inputs
    estimator = getattr(import_module(f"unsure_learn.{package}"), name)()
    if X is not None and name in _CONSENSUS:
        estimator = _CONSENSUS[name]()
    elif X is None and name not in ("CrowdClassifier", *_CONSENSUS):
        raise ValueError(f"{name} needs --features. The default method does without.")
    takes = signature(estimator.fit).parameters
    if gold_given and "gold" not in takes:
        raise ValueError(f"{name} cannot use --gold. The default method can.")

    with progress() as show:
        extras = {"gold": gold or None, "progress": show}
        estimator.fit(X, y, **{key: value for key, value in extras.items() if key in takes})
        found = Report(estimator, X, y, gold or None, progress=show)
        tables = {
            "consensus.csv": found.consensus,
            "annotators.csv": found.crowd.annotator_report_,
            "issues.csv": found.issues,
        }
        written = list(tables)
        if X is not None:
            Model.from_estimator(estimator, recipe).save(out / "model.npz")
            written.insert(0, "model.npz")
        for file, table in tables.items():
            write_csv(table, out / file)
        # Last, so that an interrupted cross-validation loses nothing else.
        if report:
            found.save(out / "report.html")
            written.append("report.html")

    gamma = f" (gamma = {estimator.gamma_:.2g})" if package == "leur" and found.n_unsure else ""
    say(f"Method:     {name}{gamma}")
    if report:
        _summarise(found)
    for file in ("model.npz", "report.html"):
        if file not in written and (out / file).exists():
            warn(f"{out / file} is from an earlier run: this one wrote none.")
    say(f"Wrote:      {', '.join(written)} in {out}")


def _summarise(found: Report) -> None:
    if found.verdict:
        say(f"            {found.verdict}")
    if found.comparison:
        ours, baseline = (found.comparison.table.loc[row] for row in ("method", "baseline"))
        say(
            f"Agreement:  {ours.agreement:.1%} ± {100 * ours.margin:.1f} with held-out answers; "
            f"logistic regression on the sure answers, {baseline.agreement:.1%}"
        )
    say(f"Next:       {found.steps[0].action}")
