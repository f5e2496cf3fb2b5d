"""`Report`: the figures about one fit, and the page that shows them."""

from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn import __version__
from unsure_learn._typing import Ints
from unsure_learn.io import atomic_write
from unsure_learn.io.output import PathLike
from unsure_learn.project.cards import Card, Content, tally
from unsure_learn.project.quality import SETTLED
from unsure_learn.report import plots, words
from unsure_learn.report.advice import NEAR_AUC, Step, next_steps, unsure_verdict
from unsure_learn.report.confusions import count_confusions
from unsure_learn.report.findings import Findings
from unsure_learn.report.previews import previews
from unsure_learn.report.templating import environment
from unsure_learn.responses import ANONYMOUS, UNSURE

#: Rows on the page: the worst and the best annotators, items and answers, and classes.
WORST, BEST, ITEMS, CLASSES = 125, 25, 25, 100
#: A longer name of a class or an annotator is cut, if it still reads differently from the others.
LONGEST_NAME = 120


class Report(Findings):
    """What a fit says about its classifier, annotators and items, and what to do next.

    Parameters
    ----------
    estimator : a fitted estimator of this package, or a pipeline that ends in one
    X, y, gold : what it was fitted to; X is None for a fit without features
    items : what to show of the rows of y, as a frame, a list of texts or what `read_items` gives
        The page then holds the content of up to 50 items.
    accuracy : the classifier's `Accuracy`, where a project has measured it on random items
    progress : called with a stage and the share of it that is done

    Attributes
    ----------
    steps : what to do next, the gravest first, each with an action and a reason
    annotators : frame of each annotator's figures, verdict and reason, the gravest first
    expected_changes : how many labels the best `next_answers` further answers should change
    verdict : a sentence on whether the unsure answers helped, or None
    comparison : held-out agreement beside baselines; None without features or with too few items
    near_to_far : where the unsure answers lie
    kappa, pair_agreement : Fleiss' kappa, and the share of an item's other sure answers that agree
    consensus : frame of item, label and confidence
    all_answers, y : the answers to the items that have any, and those that people gave
    issues : the rows of `crowd.label_issues_` that other evidence contradicts
    crowd : the `CrowdClassifier` that judges the annotators and their answers
        It is the estimator itself, or else one fitted without features.

    >>> from unsure_learn import CrowdClassifier
    >>> truth = ["cat", "dog"] * 20
    >>> y = pd.DataFrame({"ann": truth, "bob": truth, "cy": ["cat"] * 40})
    >>> report = Report(CrowdClassifier().fit(None, y), None, y)
    >>> report.steps[0].action
    'Check the work of 1 annotator before you pay for more of it.'
    >>> report.save("report.html")
    """

    @cached_property
    def steps(self) -> list[Step]:
        return next_steps(self)

    @property
    def verdict(self) -> str | None:
        return unsure_verdict(self)

    def to_html(self) -> str:
        """One page that needs no other file and runs no script."""
        y, issues = self.y, self.issues[: 100 * ITEMS].drop_duplicates("item")[:ITEMS]
        doubted = pd.Index(y.items).get_indexer(issues["item"])
        cards = self._cards(np.union1d(self.unsettled[:ITEMS], doubted))
        short = words.distinct([*y.classes, *self.all_answers.annotators, UNSURE], LONGEST_NAME)
        template = environment().get_template("report.html")
        return template.render(
            report=self,
            y=y,
            short=short,
            method=type(self.estimator).__name__,
            version=__version__,
            settled=SETTLED,
            anonymous=y.annotators.tolist() == [ANONYMOUS],
            n_gold=int(np.count_nonzero(self._gold >= 0)),
            annotators=self._annotator_rows(),
            worst=WORST,
            machines=self._machine_rows(),
            classes=np.argsort(-self.class_sizes, kind="stable")[:CLASSES],
            unsettled=[cards[row] for row in self.unsettled[:ITEMS]],
            doubted=list(zip(map(cards.get, doubted), issues.to_dict("records"), strict=True)),
            shows_items=any(any(card.content) for card in cards.values()),
            curves=plots.leading_curves(self.near_to_far),
            plots=plots,
            near_auc=NEAR_AUC,
        )

    def save(self, path: PathLike) -> None:
        """Write the page, whole or not at all."""
        page = self.to_html().encode(errors="replace")
        with atomic_write(path) as file:
            file.write(page)

    def _repr_html_(self) -> str:
        page = escape(self.to_html())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 48rem; border: 0"></iframe>'

    def _annotator_rows(self) -> list[dict[str, Any]]:
        y, table = self.y, self.annotators
        if len(table) > WORST + BEST:
            table = pd.concat([table[:WORST], table[-BEST:]])
        shown = np.flatnonzero(np.isin(y.annotator, table.index))
        answers = pd.Series(shown).groupby(y.annotator[shown]).indices
        auc = self.near_to_far.annotators.query(f"unsure >= {plots.FEWEST_UNSURE}")["auc"]
        rows = table.to_dict("records")
        for place, row in zip(table.index, rows, strict=True):
            own = shown[answers[place]]
            row["confusions"] = count_confusions(
                self._agreed[y.row[own]], y.code[own], len(y.classes)
            )
            row["auc"] = auc.get(row["annotator"])
        return rows

    def _machine_rows(self) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
        """For each machine: its figures over all, and for the labels that it gave most."""
        machines = []
        for _, own in self.crowd.machine_report_.groupby("machine", sort=False):
            overall, by_label = own[own["label"].isna()], own[own["label"].notna()]
            rows = by_label.nlargest(CLASSES, "answers").to_dict("records")
            machines.append((overall.iloc[0].to_dict(), rows))
        return machines[:BEST]

    def _cards(self, rows: Ints) -> dict[int, Card]:
        y, places = self.all_answers, np.flatnonzero(self._known)[rows]
        contents, labels = previews(self._items, places), [*y.classes, UNSURE]
        cards = {}
        for row, place in zip(rows, places, strict=True):
            own = slice(*np.searchsorted(y.row, np.array([row, row + 1], y.row.dtype)))
            votes = tally(y.annotators[y.annotator[own]], (labels[code] for code in y.code[own]))
            label, confidence = self.consensus[["label", "confidence"]].iloc[row]
            label = None if pd.isna(label) else y.classes[self._agreed[row]]
            content = contents.get(place, Content())
            cards[row] = Card(row, y.items[row], content, label, confidence, votes)
        return cards
