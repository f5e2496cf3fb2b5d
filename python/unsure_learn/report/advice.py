"""What to do next, as it follows from a report's figures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from unsure_learn.crowd import fleiss_kappa
from unsure_learn.crowd.verdicts import BIASED, CARELESS, OFTEN_UNSURE
from unsure_learn.project.quality import Accuracy
from unsure_learn.report.findings import Findings, pair_agreement
from unsure_learn.report.words import percent, points, quoted
from unsure_learn.responses.values import counted

#: Under this kappa, the task itself needs attention.
LOW_KAPPA = 0.4
#: Under this AUC, unsure answers are too weak a sign of the boundary to matter.
NEAR_AUC = 0.6
#: A class with fewer items is too rare to learn.
RARE_ITEMS = 10
#: How many annotators or classes a step names.
NAMED = 2
MEASURE = "Have a random sample of the items labelled, to measure the classifier."
UNRELIABLE = "Do not rely on the classifier yet: try other features, or more items."


class Step(NamedTuple):
    """One thing to do, why, and the section of the page that shows more."""

    action: str
    reason: str
    section: str


def next_steps(report: Findings) -> list[Step]:
    """The gravest first."""
    if not report.crowd.checked_:
        reason = (
            "Only machines have answered, so nothing has checked the labels: they are their vote."
        )
        return [Step("Have people check a random sample of the items.", reason, "machines")]
    if not len(report.y.code):  # gold alone has checked the machines
        return [step for rule in (_items, _classifier, _rare_classes) for step in rule(report)]
    first = (_careless, _biased, _task, _items, _classifier)
    rules = (*first, _rare_classes, _often_unsure, _unsure_option)
    steps = [step for rule in rules for step in rule(report)]
    return sorted(steps, key=lambda step: step.action != UNRELIABLE)


def _named(report: Findings, verdict: str) -> tuple[pd.DataFrame, str]:
    """The annotators with a verdict, and the reasons for the first of them."""
    found = report.annotators[report.annotators["verdict"] == verdict]
    names = quoted(found["annotator"][:NAMED], report.y.annotators)
    said = [
        f"{name} {why[0].lower()}{why[1:]}"
        for name, why in zip(names, found["reason"], strict=False)
    ]
    more = [f"The annotators' table has {len(found) - NAMED:,} more."] * (len(found) > NAMED)
    return found, " ".join(said + more)


def _careless(report: Findings) -> Iterator[Step]:
    found, reasons = _named(report, CARELESS)
    if len(found):
        share = percent(found["answers"].sum() / len(report.y.code), 1)
        yield Step(
            f"Check the work of {counted(len(found), 'annotator')} before you pay for more of it.",
            f"It makes up {share} of the answers. {reasons}",
            "annotators",
        )


def _biased(report: Findings) -> Iterator[Step]:
    found, reasons = _named(report, BIASED)
    if len(found):
        action = f"Go over the instructions with {counted(len(found), 'annotator')}."
        yield Step(action, reasons, "annotators")


def _often_unsure(report: Findings) -> Iterator[Step]:
    found, reasons = _named(report, OFTEN_UNSURE)
    if len(found):
        action = f"Ask {counted(len(found), 'annotator')} what would help them to decide."
        yield Step(action, reasons, "annotators")


def _task(report: Findings) -> Iterator[Step]:
    if np.isnan(report.pair_agreement):
        yield Step(
            "Have some items answered twice.",
            "No item has two sure answers, so people's mistakes are hard to tell from hard items.",
            "annotators",
        )
    elif (agreement := pair_agreement(report.trusted)) < 1 and (
        kappa := fleiss_kappa(report.trusted)
    ) < LOW_KAPPA:
        pair = ""
        if len(report.y.classes) > 2 and report.confusions.mistakes:
            classes = report.y.classes
            agreed, given = quoted(classes[list(report.confusions.mistakes[0][:2])], classes)
            pair = f" Most often, {agreed} is mistaken for {given}."
        yield Step(
            "Sharpen the instructions, with examples of each class.",
            f"Two sure answers to one item agree {percent(agreement)} of the time"
            f"{', the careless aside' if len(report.careless) else ''}, "
            f"and Fleiss' kappa is only {kappa:.2f}.{pair}",
            "classes",
        )


def _items(report: Findings) -> Iterator[Step]:
    doubt = 1 - report.consensus["confidence"].to_numpy()
    unsettled, blank = doubt[report.unsettled], report.n_blank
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
    if report.accuracy:
        yield _by_accuracy(report.accuracy, report.class_sizes.max() / report.class_sizes.sum())
        return
    found = report.comparison
    if found is None:
        reason = "There are too few to test the classifier on items that it has not seen."
        yield Step("Collect answers to more items.", reason, "classifier")
        return
    ours, table = found.table.loc["method"], found.table["agreement"]
    beside = f"always giving the commonest class gets {percent(table['commonest'], 1)}"
    pairs = pair_agreement(report.trusted)
    people = f"two people agree {percent(pairs, 1)} of the time"
    if report.asked_hard_items:
        action = MEASURE
        beside = "the answered items are harder than the rest, so it is likely to do better"
    elif found.lead("commonest") < 1:
        action = UNRELIABLE
    elif "baseline" in table and found.lead("baseline") < 0:
        action = "Compare other methods before you settle on this classifier."
        beside = f"a logistic regression gets {percent(table['baseline'], 1)}"
    elif np.isnan(pairs):
        action = "Use the classifier, if its agreement is enough for you."
    elif ours.agreement + ours.margin < pairs:
        action, beside = (
            "To improve the classifier, label more items or find better features.",
            people,
        )
    else:
        action, beside = "Use the classifier: it is about as good as one more annotator.", people
    reason = f"It agrees with {percent(ours.agreement, 1)} of held-out answers; {beside}."
    yield Step(action, reason, "classifier")


def _by_accuracy(accuracy: Accuracy, commonest: float) -> Step:
    if accuracy.low > commonest:
        action = "Use the classifier, if its accuracy is enough for you."
    else:
        # An interval that holds both chance and a good classifier says only that it is too wide.
        action = UNRELIABLE if accuracy.high < (1 + commonest) / 2 else MEASURE
    reason = (
        f"It is right on about {percent(accuracy.value)} of the project's items "
        f"({percent(accuracy.low)} to {percent(accuracy.high)}); the commonest class has "
        f"{percent(commonest)} of the answered ones."
    )
    return Step(action, reason, "classifier")


def _rare_classes(report: Findings) -> Iterator[Step]:
    sizes = report.class_sizes
    rare = report.y.classes[(sizes < RARE_ITEMS) & (sizes < sizes.mean() / 4)]
    if len(rare):
        named = ", ".join(quoted(rare[:NAMED], report.y.classes))
        more = f" and {len(rare) - NAMED:,} more" if len(rare) > NAMED else ""
        yield Step(
            f"Find more examples of {named}{more}, or merge or correct the label.",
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
        reason = f"{unsure_verdict(report)} To leave them out, read their label as missing."
        yield Step("Try a fit without the unsure answers.", reason, "classifier")
    elif found.at_boundary and found.auc >= NEAR_AUC:
        reason = f"Unsure answers fall on the items that are hard to call (AUC {found.auc:.2f})."
        yield Step("Keep offering “unsure”.", reason, "unsure")
    elif found.auc_error < 0.05 and OFTEN_UNSURE not in set(report.annotators["verdict"]):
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
