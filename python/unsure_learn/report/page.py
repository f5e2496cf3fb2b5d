"""`Report`: the figures about one fit, and the page that shows them."""

from functools import cache, cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from unsure_learn import __version__
from unsure_learn._typing import Features, Ints, Progress
from unsure_learn.crowd import SSPC, CrowdClassifier, NearToFar, fleiss_kappa, near_to_far
from unsure_learn.crowd.inputs import check_inputs, known_rows, take
from unsure_learn.io import atomic_write
from unsure_learn.io.output import PathLike
from unsure_learn.report import people, plots, words
from unsure_learn.report.advice import NEAR_AUC, Step, next_steps, unsure_verdict
from unsure_learn.report.comparison import Comparison, compare
from unsure_learn.responses import ANONYMOUS, class_codes

#: A label with less confidence is unsettled.
SETTLED = 0.8
#: Rows on the page: the worst and the best annotators, items and answers, and classes.
WORST, BEST, ITEMS, CLASSES = 125, 25, 25, 100


class Report:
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

    def __init__(
        self,
        estimator: Any,
        X: Features | None,
        y: Any,
        gold: Any = None,
        *,
        progress: Progress | None = None,
    ) -> None:
        while hasattr(estimator, "steps") or hasattr(estimator, "best_estimator_"):
            if len(getattr(estimator, "steps", ())) > 1:
                X = estimator[:-1].transform(X)
            estimator = estimator[-1] if hasattr(estimator, "steps") else estimator.best_estimator_
        if not hasattr(estimator, "unsure_label"):
            raise ValueError(f"A report needs an estimator of unsure_learn, not {estimator!r}.")
        check_is_fitted(estimator)
        self.estimator, self._progress = estimator, progress or (lambda stage, share: None)
        self.has_classifier = (
            hasattr(estimator, "predict") and getattr(estimator, "predictor_", True) is not None
        )
        if self.has_classifier and X is None:
            raise ValueError("The estimator was fitted with features, so the report needs X.")

        self.crowd = CrowdClassifier(estimator.unsure_label)
        rows, whole, codes = check_inputs(self.crowd, X if self.has_classifier else None, y, gold)
        known = known_rows(whole, codes)
        self.y, self._gold = take(whole, known), codes[known]
        self._X = rows if rows is None or known.all() else rows[known]
        if isinstance(estimator, CrowdClassifier):
            self.crowd = estimator
        else:
            self.crowd.fit(None, y, gold, progress)
        self.consensus = self._consensus(
            X if hasattr(X, "columns") else rows, np.flatnonzero(known)
        )
        self.n_unsure = int(np.count_nonzero(self.y.code == len(self.y.classes)))
        self.uses_unsure = (
            isinstance(estimator, CrowdClassifier | SSPC) or getattr(estimator, "gamma_", 0) > 0
        )

    def _consensus(self, X: Any, rows: Ints) -> pd.DataFrame:
        """An item with only unsure answers takes the classifier's label, if it has a confidence."""
        table = getattr(self.estimator, "consensus_", self.crowd.consensus_).copy()
        if not (
            np.array_equal(table["item"], self.y.items)
            and np.array_equal(self.crowd.classes_, self.y.classes)
            and self.crowd.annotator_report_["answers"].sum() == len(self.y.code)
        ):
            raise ValueError("y and gold must be those that the estimator was fitted to.")
        blank = table["label"].isna().to_numpy()
        if blank.any() and X is not None and hasattr(self.estimator, "predict_proba"):
            proba = self.estimator.predict_proba(_safe_indexing(X, rows[blank]))
            table.loc[blank, "label"] = self.estimator.classes_[proba.argmax(axis=1)]
            table.loc[blank, "confidence"] = proba.max(axis=1)
        return table

    @cached_property
    def comparison(self) -> Comparison | None:
        if self._X is None:
            return None
        gold = self._gold if has_fit_parameter(self.estimator, "gold") else np.full(len(self.y), -1)
        ablate = self.uses_unsure and self.n_unsure > 0
        return compare(self.estimator, self._X, self.y, gold, ablate, self._progress)

    @cached_property
    def near_to_far(self) -> NearToFar:
        if self.comparison:
            return self.comparison.near_to_far
        return near_to_far(self.y if self.n_unsure else self.y[:1])

    @cached_property
    def kappa(self) -> float:
        return fleiss_kappa(self.y)

    @cached_property
    def pair_agreement(self) -> float:
        votes = self.y.counts()[:, :-1]
        sizes, alike = votes.sum(axis=1), np.einsum("ik,ik->i", votes, votes)
        sizes, alike = sizes[sizes > 1], alike[sizes > 1]
        return float(((alike - sizes) / (sizes - 1)).sum() / sizes.sum()) if len(sizes) else np.nan

    @cached_property
    def unsettled(self) -> Ints:
        """The rows of `consensus` whose label is in doubt, the least confident first."""
        confidence = self.consensus["confidence"].to_numpy()
        rows = np.flatnonzero(confidence < SETTLED)
        return rows[confidence[rows].argsort(kind="stable")]

    @cached_property
    def issues(self) -> pd.DataFrame:
        table = self.crowd.label_issues_
        doubted = table["suggested"] != table["label"]
        if self.crowd.predictor_ is None:
            # That another class is commoner is no evidence against an item's only answer.
            items = table["item"]
            doubted &= items.duplicated(keep=False) | items.isin(self.y.items[self._gold >= 0])
        return table[doubted]

    @cached_property
    def _agreed(self) -> Ints:
        codes, labels = pd.factorize(self.consensus["label"])
        return np.append(class_codes(np.asarray(labels), self.y.classes), [-1])[codes].astype(
            np.intp
        )

    @cached_property
    def class_sizes(self) -> Ints:
        """How many items have each class as their consensus."""
        return np.bincount(self._agreed + 1, minlength=len(self.y.classes) + 1)[1:]

    @cached_property
    def confusions(self) -> people.Confusions:
        """Everyone's answers against the consensus."""
        return people.confusions(self._agreed[self.y.row], self.y.code, len(self.y.classes))

    @cached_property
    def concerns(self) -> dict[int, str]:
        """What is amiss with each annotator who stands out, by place in `crowd.annotators_`."""
        return people.concerns(self.y, self.crowd.annotator_report_)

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
