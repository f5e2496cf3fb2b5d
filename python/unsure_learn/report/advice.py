"""What to do next, as it follows from a report's figures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unsure_learn.report.findings import Findings
from unsure_learn.report.words import counted, percent, points
from unsure_learn.responses.values import listed

#: Under this kappa, the task itself needs attention.
LOW_KAPPA = 0.4
#: Under this AUC, unsure answers are too weak a sign of the boundary to matter.
NEAR_AUC = 0.6
#: A class with fewer items is too rare to learn.
RARE_ITEMS = 10


class Step(NamedTuple):
    """One thing to do, why, and the section of the page that shows more."""

    action: str
    reason: str
    section: str


def next_steps(report: Findings) -> list[Step]:
    """The most pressing first."""
    rules = (_annotators, _task, _items, _classifier, _rare_classes, _unsure_option)
    return [step for rule in rules for step in rule(report)]


def _annotators(report: Findings) -> Iterator[Step]:
    if not report.concerns:
        return
    y, places = report.y, list(report.concerns)
    kinds: dict[str, list[int]] = {}
    for place, concern in report.concerns.items():
        kinds.setdefault(concern, []).append(place)
    named = [f"{why}: {listed(y.annotators[who], 4)}." for why, who in kinds.items()]
    yield Step(
        f"Check the work of {counted(len(places), 'annotator')} before you pay for more of it.",
        f"It makes up {percent(np.isin(y.annotator, places).mean(), 1)} of the answers. "
        + " ".join(text[0].upper() + text[1:] for text in named[:4]),
        "annotators",
    )


def _task(report: Findings) -> Iterator[Step]:
    if np.isnan(report.pair_agreement):
        yield Step(
            "Have some items answered twice.",
            "No item has two sure answers, so people's mistakes are hard to tell from hard items.",
            "annotators",
        )
    elif report.kappa < LOW_KAPPA:
        pair = ""
        if len(report.y.classes) > 2 and report.confusions.mistakes:
            agreed, given = report.y.classes[list(report.confusions.mistakes[0][:2])]
            pair = f" Most often, {listed([agreed])} is mistaken for {listed([given])}."
        yield Step(
            "Sharpen the instructions, with examples of each class.",
            f"Two sure answers to one item agree {percent(report.pair_agreement)} of the time, "
            f"and Fleiss' kappa is only {report.kappa:.2f}.{pair}",
            "classes",
        )


def _items(report: Findings) -> Iterator[Step]:
    doubt = 1 - report.consensus["confidence"].to_numpy()
    unsettled, blank = doubt[report.unsettled], int(np.isnan(doubt).sum())
    reasons = []
    if len(unsettled):
        reasons.append(
            f"The labels of {percent(len(unsettled) / len(doubt), 1)} of the items are unsettled, "
            f"and they hold about {percent(unsettled.sum() / np.nansum(doubt))} of the wrong "
            "labels to be expected. Start with the least confident."
        )
    if blank:
        reasons.append(f"Only unsure answers were given to {counted(blank, 'item')}.")
    if reasons:
        action = (
            f"Get another answer, or an expert's, for {counted(len(unsettled) + blank, 'item')}."
        )
        yield Step(action, " ".join(reasons), "items")


def _classifier(report: Findings) -> Iterator[Step]:
    if not report.has_classifier:
        reason = "A fit with features gives a classifier, and a second opinion on every answer."
        yield Step("Add features, if the items have any.", reason, "classifier")
        return
    found = report.comparison
    if found is None:
        reason = "There are too few to test the classifier on items that it has not seen."
        yield Step("Collect answers to more items.", reason, "classifier")
        return
    ours, table = found.table.loc["method"], found.table["agreement"]
    beside = f"always giving the commonest class gets {percent(table['commonest'], 1)}"
    people = f"two people agree {percent(report.pair_agreement, 1)} of the time"
    if found.lead("commonest") < 1:
        action = "Do not rely on the classifier yet: try other features, or more items."
    elif found.lead("baseline") < 0:
        action = "Compare other methods before you settle on this classifier."
        beside = f"a logistic regression gets {percent(table['baseline'], 1)}"
    elif np.isnan(report.pair_agreement):
        action = "Use the classifier, if its agreement is enough for you."
    elif ours.agreement + ours.margin < report.pair_agreement:
        action, beside = (
            "To improve the classifier, label more items or find better features.",
            people,
        )
    else:
        action, beside = "Use the classifier: it is about as good as one more annotator.", people
    reason = f"It agrees with {percent(ours.agreement, 1)} of held-out answers; {beside}."
    yield Step(action, reason, "classifier")


def _rare_classes(report: Findings) -> Iterator[Step]:
    sizes = report.class_sizes
    rare = report.y.classes[(sizes < RARE_ITEMS) & (sizes < sizes.mean() / 4)]
    if len(rare):
        yield Step(
            f"Find more examples of {listed(rare, 3)}, or merge or correct the label.",
            f"Fewer than {RARE_ITEMS} items have it as their consensus.",
            "classes",
        )


def _unsure_option(report: Findings) -> Iterator[Step]:
    found, comparison = report.near_to_far, report.comparison
    if (
        comparison
        and "without_unsure" in comparison.table.index
        and comparison.lead("without_unsure") < 0
    ):
        reason = f"{report.verdict} Name their label with --missing to leave them out."
        yield Step("Try a fit without the unsure answers.", reason, "classifier")
    elif found.at_boundary and found.auc >= NEAR_AUC:
        reason = f"Unsure answers fall on the items that are hard to call (AUC {found.auc:.2f})."
        yield Step("Keep offering “unsure”.", reason, "unsure")
    elif found.auc_error < 0.05:
        yield Step(
            "Ask annotators what makes them unsure.",
            f"Their unsure answers are hardly commoner on items that are hard to call (AUC "
            f"{found.auc:.2f}), so they may mean something else, such as unreadable.",
            "unsure",
        )


def unsure_verdict(report: Findings) -> str | None:
    """Whether the unsure answers helped the classifier; None without either."""
    if not report.has_classifier or not report.n_unsure:
        return None
    if not report.uses_unsure and getattr(report.estimator, "gamma", None) == "auto":
        return "The unsure answers did not help, so they were given no weight."
    if not report.uses_unsure:
        return "This method leaves the unsure answers out."
    found = report.comparison
    if found is None:
        return "There are too few answers to tell whether the unsure ones helped."
    outcome = ("made no clear difference", "helped", "did harm")[found.lead("without_unsure")]
    change = points(*found.table.loc["without_unsure", ["lead", "lead_margin"]])
    return f"The unsure answers {outcome} ({change} points of held-out agreement)."
