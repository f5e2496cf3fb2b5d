"""`Report`: the figures about one fit, and the page that shows them."""

from functools import cache, cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from unsure_learn import __version__
from unsure_learn.io import atomic_write
from unsure_learn.io.output import PathLike
from unsure_learn.report import people, plots, words
from unsure_learn.report.advice import NEAR_AUC, Step, next_steps, unsure_verdict
from unsure_learn.report.findings import SETTLED, Findings
from unsure_learn.responses import ANONYMOUS

#: Rows on the page: the worst and the best annotators, items and answers, and classes.
WORST, BEST, ITEMS, CLASSES = 125, 25, 25, 100


class Report(Findings):
    """What a fit says about its classifier, annotators and items, and what to do next.

    Parameters
    ----------
    estimator : a fitted estimator of this package, or a pipeline that ends in one
    X, y, gold : what it was fitted to; X is None for a fit without features
    progress : called with a stage and the share of it that is done

    Attributes
    ----------
    steps : what to do next, each with an action and a reason
    verdict : a sentence on whether the unsure answers helped, or None
    comparison : held-out agreement beside baselines; None without features or with too few items
    near_to_far : where the unsure answers lie
    kappa, pair_agreement : Fleiss' kappa, and the share of an item's other sure answers that agree
    consensus : frame of item, label and confidence
    issues : the rows of `crowd.label_issues_` that other evidence contradicts
    crowd : the `CrowdClassifier` that judges the annotators and their answers
        It is the estimator itself, or else one fitted without features.
    """

    @cached_property
    def steps(self) -> list[Step]:
        return next_steps(self)

    @property
    def verdict(self) -> str | None:
        return unsure_verdict(self)

    def to_html(self) -> str:
        """One page that needs no other file and runs no script."""
        y, first = self.y, self.issues[: 100 * ITEMS].drop_duplicates("item")[:ITEMS]
        return _template().render(
            report=self,
            y=y,
            method=type(self.estimator).__name__,
            version=__version__,
            settled=SETTLED,
            anonymous=y.annotators.tolist() == [ANONYMOUS],
            n_gold=int(np.count_nonzero(self._gold >= 0)),
            annotators=self._annotator_rows(),
            worst=WORST,
            classes=np.argsort(-self.class_sizes, kind="stable")[:CLASSES],
            items=[self._item_row(row) for row in self.unsettled[:ITEMS]],
            doubted=first.to_dict("records"),
            votes=[self._votes(int((y.items == item).argmax())) for item in first["item"]],
            n_doubted=len(self.issues),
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
        y, table = self.y, self.crowd.annotator_report_
        if len(table) > WORST + BEST:
            table = pd.concat([table[:WORST], table[-BEST:]])
        shown = np.flatnonzero(np.isin(y.annotator, table.index))
        answers = pd.Series(shown).groupby(y.annotator[shown]).indices
        auc = self.near_to_far.annotators.query(f"unsure >= {plots.FEWEST_UNSURE}")["auc"]
        rows = table.to_dict("records")
        for place, row in zip(table.index, rows, strict=True):
            own = shown[answers[place]]
            row["confusions"] = people.confusions(
                self._agreed[y.row[own]], y.code[own], len(y.classes)
            )
            row["concern"], row["auc"] = self.concerns.get(place), auc.get(row["annotator"])
        return rows

    def _votes(self, row: int) -> list[tuple[int, int]]:
        """The codes given to an item, commonest first, and their counts."""
        start, end = np.searchsorted(self.y.row, np.array([row, row + 1], self.y.row.dtype))
        votes = np.bincount(self.y.code[start:end])
        order = (-votes).argsort(kind="stable")[: np.count_nonzero(votes)]
        return [(code, votes[code]) for code in order]

    def _item_row(self, row: int) -> dict[str, Any]:
        return {
            "item": self.y.items[row],
            "label": self.y.classes[self._agreed[row]],
            "confidence": self.consensus["confidence"].iloc[row],
            "votes": self._votes(row),
        }


@cache
def _template() -> Any:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        shorten=words.shorten,
        percent=words.percent,
        points=words.points,
        counted=words.counted,
        number="{:,}".format,
    )
    return environment.get_template("report.html")
