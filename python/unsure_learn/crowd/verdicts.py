"""The one judgement of annotators, behind the terminal, the CSV files, the report and the pages."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from unsure_learn._typing import Array, Floats
from unsure_learn.responses.values import listed

#: The verdicts that call for a look, the gravest first, and then all of them.
CARELESS, BIASED, OFTEN_UNSURE = CONCERNS = ("careless", "biased", "often unsure")
TOO_FEW, SOUND = "too few answers", "sound"
VERDICTS = (*CONCERNS, TOO_FEW, SOUND)
#: Nobody is judged on fewer answers.
FEWEST_ANSWERS = 10
#: The sure answers of a careless or biased annotator have under this share of a good one's skill.
LOW_SKILL = 2 / 3
#: Without their one mistake, a biased annotator would surely have this share of it.
NEARLY = 0.8
#: The skill that counts as good where there is nobody better to compare with.
LEAST_GOOD = 0.4
#: A wider interval on someone's accuracy says too little to call their work sound.
WIDEST = 1 / 3
#: Often unsure is at least this share of one's answers, and twice the other annotators' share.
OFTEN = 0.25


def judge_annotators(model: Any) -> pd.DataFrame:
    """Say of each annotator of a fitted `CrowdClassifier` whether their work needs a look, and why.

    It needs no gold, and an unsure answer never counts as a wrong one.

    Returns
    -------
    The model's `annotator_report_`, the gravest first, with a `reason` in words and a `verdict`:
    "careless", "biased", "often unsure", "too few answers" or "sound".

    >>> from unsure_learn import CrowdClassifier
    >>> truth = ["cat", "dog"] * 20
    >>> answers = pd.DataFrame({"ann": truth, "bob": truth, "cy": ["cat"] * 40})
    >>> judged = judge_annotators(CrowdClassifier().fit(None, answers))
    >>> judged.iloc[0][["annotator", "verdict", "reason"]].tolist()
    ['cy', 'careless', "Nearly always answers 'cat', whatever the item."]
    """
    table, shares = model.annotator_report_, np.nanmean(model.consensus_proba_, axis=0)
    answers, rate = table["answers"].to_numpy(), table["unsure_rate"].to_numpy()
    accuracy, low, high = table[["accuracy", "accuracy_low", "accuracy_high"]].to_numpy(float).T
    sure = model.confusions_[:, :, : len(shares)]
    habits = np.einsum("k,jk,jkc->jc", shares, 1 / sure.sum(axis=2).clip(1e-300), sure)[table.index]
    # The sure answers' lead over chance: 0 for every way of ignoring the item, 1 for no mistake.
    room = max(1 - shares @ shares, 1e-12)
    skill = (_checked_accuracy(model, accuracy) - habits @ shares) / room

    enough = answers * (1 - rate) > FEWEST_ANSWERS - 0.5
    # The best of a crowd are partly the lucky, so each is taken at one standard error less.
    margin = (accuracy - low) / room
    modest = (skill - margin / 2)[enough]
    good = max(np.quantile(modest, 0.75, method="higher") if enough.any() else 0, LEAST_GOOD)
    weak = skill < LOW_SKILL * good
    # The interval widens with the crowd, or some of every large crowd would be accused by chance.
    widening = ndtri(0.05 / max(enough.sum(), 2)) / ndtri(0.025)
    clear = skill + widening * (high - accuracy) / room < good
    poor = enough & weak & (clear | (table["careless"].to_numpy() > 0.9))
    others = (answers @ rate - answers * rate) / np.maximum(answers.sum() - answers, 1)
    unsure = (answers >= FEWEST_ANSWERS) & (rate >= np.maximum(OFTEN, 2 * others))
    # An interval is wide where no other answer, gold label or classifier checks the answers.
    unchecked = ~enough | weak | (high - low > WIDEST)
    verdicts = np.select([poor, unsure, unchecked], [CARELESS, OFTEN_UNSURE, TOO_FEW], SOUND)
    reasons = list(map(_plain_reason, verdicts, answers, rate, accuracy))

    typical = np.median(accuracy[enough & ~poor]) if (enough & ~poor).any() else None
    for k in np.flatnonzero(poor):
        beside = "" if typical is None else f", against {typical:.0%} for others"
        figures = f"{_share_right(accuracy[k])}{beside}."
        pair, mended = _worst_confusion(sure[table.index[k]], shares)
        some_skill = skill[k] >= LOW_SKILL * good / 2
        if habits[k].max() >= 0.9 and not some_skill:
            always = listed([model.classes_[habits[k].argmax()]])
            reasons[k] = f"Nearly always answers {always}, whatever the item."
        elif some_skill and mended - margin[k] >= NEARLY * good:
            truth, given = (listed([name]) for name in model.classes_[pair])
            verdicts[k], reasons[k] = BIASED, f"Often answers {given} for {truth}: {figures}"
        else:
            how = "Does worse than guessing" if skill[k] < -0.25 else "Seems to guess on many items"
            reasons[k] = f"{how}: {figures}"
    order = np.lexsort((skill, pd.Index(VERDICTS).get_indexer(verdicts)))
    return table.assign(verdict=verdicts.astype(object), reason=reasons).iloc[order]


def _checked_accuracy(model: Any, accuracy: Floats) -> Floats:
    """Without features, each annotator's accuracy on the answers that gold or others check.

    An item's only answer then just echoes the model's opinion of its author, which leans towards
    the crowd's. `accuracy` stands where few answers are checked, and where there are features.
    """
    issues, consensus = model.label_issues_, model.consensus_
    if model.predictor_ is not None or not len(issues):
        return accuracy
    rows = pd.Index(consensus["item"]).get_indexer(issues["item"])
    checked = (np.bincount(rows)[rows] > 1) | (consensus["confidence"].to_numpy()[rows] == 1)
    right = model.consensus_proba_[rows, pd.Index(model.classes_).get_indexer(issues["label"])]
    person = pd.Index(model.annotator_report_["annotator"]).get_indexer(issues["annotator"])
    n, hits = (np.bincount(person, w, len(accuracy)) for w in (checked, checked * right))
    return np.where(n >= FEWEST_ANSWERS, hits / np.maximum(n, 1), accuracy)


def _worst_confusion(confusions: Floats, shares: Floats) -> tuple[Array, float]:
    """The true and given class of someone's costliest mistake, and their skill without it.

    A guesser errs on every class, so mending one mistake leaves them poor.
    """
    given = confusions / confusions.sum(axis=1, keepdims=True).clip(1e-300)
    costs = shares[:, None] * (given - np.diag(np.diag(given)))
    truth, wrong = np.unravel_index(costs.argmax(), costs.shape)
    given[truth, truth] += given[truth, wrong]
    given[truth, wrong] = 0
    youden = (np.diag(given) - shares @ given) @ shares / max(1 - shares @ shares, 1e-12)
    return np.array([truth, wrong]), youden


def _share_right(accuracy: float) -> str:
    return f"about {accuracy:.0%} of their sure answers are right"


def _plain_reason(verdict: str, answers: int, unsure_rate: float, accuracy: float) -> str:
    if verdict == OFTEN_UNSURE:
        known = answers * (1 - unsure_rate) >= FEWEST_ANSWERS
        right = f"; {_share_right(accuracy)}" if known else ""
        return f"Is unsure of {unsure_rate:.0%} of their items{right}."
    if verdict == TOO_FEW and answers < FEWEST_ANSWERS:
        return f"Has given under {FEWEST_ANSWERS} answers."
    if verdict == TOO_FEW:
        return "Too few of their answers can be checked against gold or other people's."
    return f"{_share_right(accuracy).capitalize()}."
