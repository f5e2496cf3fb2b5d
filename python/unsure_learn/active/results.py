"""What a session makes of its answers: labels, the crowd's model and the estimated accuracy."""

from itertools import pairwise

import numpy as np
import pandas as pd

from unsure_learn.active.audit import Audit
from unsure_learn.active.evidence import Answers, Evidence
from unsure_learn.active.inputs import Classes
from unsure_learn.active.model import Model
from unsure_learn.active.strategies.coach import Coach, CrowdModel, fit_crowd
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.crowd import CrowdClassifier
from unsure_learn.crowd.verdicts import judge_annotators
from unsure_learn.optimize.threads import Workers


class Results:
    """Keeps the latest fits. They read only a snapshot, and so need no lock."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy, self._audit = strategy, Audit()
        self._model: CrowdModel | None = None
        self._crowd: tuple[Evidence, CrowdClassifier] | None = None

    def by_crowd(self, data: Evidence) -> bool:
        """Whether there is an estimator or a machine that the strategy's own fit would ignore."""
        wanted = data.pool.estimator is not None or len(data.pool.machine_answers) > 0
        return wanted and not isinstance(self._strategy, Coach)

    def crowd_model(self, data: Evidence) -> CrowdModel:
        if not ((model := self._model) and model.data.same_as(data)):
            with Workers():
                model = self._model = fit_crowd(data)
        return model

    def crowd(self, data: Evidence) -> CrowdClassifier:
        if not ((known := self._crowd) and known[0].same_as(data)):
            pool = data.pool
            gold = dict(zip(pool.gold_rows, pool.classes[pool.gold[pool.gold_rows]], strict=True))
            model = CrowdClassifier(estimator=pool.estimator, machines=data.machines, n_jobs=1)
            X = data.X if pool.estimator is None else pool.features.as_given(data.X)
            known = self._crowd = data, model.fit(X, data.responses(), gold)
        return known[1]

    def estimated_accuracy(self, data: Evidence) -> pd.DataFrame:
        fit = fit_crowd if self.by_crowd(data) else lambda part: self._strategy.fit(part, None)
        proba = np.ones((data.n_items, data.n_classes))
        careful = data.answers
        if data.n_named > 1:
            crowd = self.crowd(data)
            proba[:, np.isin(data.pool.classes, crowd.classes_)] = crowd.labels_proba_
            careful = _without_careless(data, crowd)
        with Workers():
            return self._audit.curve(data, fit, careful, proba)

    def labels(self, model: Model) -> pd.DataFrame:
        data = model.data
        answers, classes = data.latest, Classes(data.pool.classes)
        items, first, index = np.unique(answers.item, return_index=True, return_inverse=True)
        code, confidence = data.gold[items], np.ones(len(items))
        gold = code >= 0
        if not gold.all():
            rows, proba = (Coach() if self.by_crowd(data) else self._strategy).infer(model)
            where = np.searchsorted(items, rows)
            code[where], confidence[where] = proba.argmax(axis=1), proba.max(axis=1)
        against = (answers.code != code[index]) & (answers.code != len(classes))
        said = classes.labels_of(answers.code).tolist()
        bounds = [*first.tolist(), len(said)]
        return pd.DataFrame(
            {
                "item": items.astype(np.int64),
                "label": classes.labels_of(code),
                "confidence": confidence,
                "answers": pd.Series([tuple(said[a:b]) for a, b in pairwise(bounds)], dtype=object),
                "overruled": np.bincount(index[against], minlength=len(items)) > 0,
                "gold": gold,
            }
        )


def _without_careless(data: Evidence, crowd: CrowdClassifier) -> Answers:
    if not len(crowd.annotators_):
        return data.answers
    careless = set(judge_annotators(crowd).query("verdict == 'careless'")["annotator"])
    kept = np.array([name not in careless for name in data.annotators])
    return data.answers[kept[data.answers.annotator]]
