"""The one judgement of annotators, behind the terminal, the CSV files, the report and the pages."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from unsure_learn._typing import Floats
from unsure_learn.responses.values import listed

#: The verdicts, the gravest first.
CARELESS, OFTEN_UNSURE, TOO_FEW, SOUND = VERDICTS = (
    "careless",
    "often unsure",
    "too few answers",
    "sound",
)
#: Nobody is judged on fewer answers.
FEWEST_ANSWERS = 10
#: A careless annotator's sure answers have under this share of a good annotator's skill.
LOW_SKILL = 2 / 3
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
    "careless", "often unsure", "too few answers" or "sound".

    >>> from unsure_learn import CrowdClassifier
    >>> truth = ["cat", "dog"] * 20
    >>> answers = pd.DataFrame({"ann": truth, "bob": truth, "cy": ["cat"] * 40})
    >>> judged = judge_annotators(CrowdClassifier().fit(None, answers))
    >>> judged.iloc[0][["annotator", "verdict", "reason"]].tolist()
    ['cy', 'careless', "Nearly always answers 'cat', whatever the item."]
    """
    table = model.annotator_report_
    shares = np.nanmean(model.consensus_proba_, axis=0)
    given = model.confusions_[table.index, :, : len(shares)]
    given = given / given.sum(axis=2, keepdims=True).clip(1e-300)
    habits, room = shares @ given, max(1 - shares @ shares, 1e-12)
    answers, rate = table["answers"].to_numpy(), table["unsure_rate"].to_numpy()
    accuracy, low, high = table[["accuracy", "accuracy_low", "accuracy_high"]].to_numpy().T
    # The sure answers' lead over chance: 0 for every way of ignoring the item, 1 for no mistake.
    skill = (accuracy - habits @ shares) / room

    enough = answers * (1 - rate) > FEWEST_ANSWERS - 0.5
    # The best of a crowd are partly the lucky, so each is taken at one standard error less.
    modest = (skill - (accuracy - low) / room / 2)[enough]
    good = max(np.quantile(modest, 0.75, method="higher") if enough.any() else 0, LEAST_GOOD)
    weak = skill < LOW_SKILL * good
    # The interval widens with the crowd, or some of every large crowd would be accused by chance.
    widening = ndtri(0.05 / max(enough.sum(), 2)) / ndtri(0.025)
    clear = skill + widening * (high - accuracy) / room < good
    careless = enough & weak & (clear | (table["careless"].to_numpy() > 0.9))
    others = (answers @ rate - answers * rate) / np.maximum(answers.sum() - answers, 1)
    unsure = (answers >= FEWEST_ANSWERS) & (rate >= np.maximum(OFTEN, 2 * others))
    # An interval is wide where no other answer, gold label or classifier checks the answers.
    unchecked = ~enough | weak | (high - low > WIDEST)
    grade = np.select([careless, unsure, unchecked], [0, 1, 2], 3)

    verdicts = np.array(VERDICTS, object)[grade]
    typical = np.median(accuracy[enough & ~careless]) if (enough & ~careless).any() else np.nan
    rows = zip(verdicts, answers, rate, accuracy, skill, habits, strict=True)
    reasons = [_reason(model.classes_, typical, *row) for row in rows]
    table = table.assign(verdict=verdicts, reason=reasons)
    return table.iloc[np.lexsort((skill, grade))]


def _reason(
    classes: Any,
    typical: float,
    verdict: str,
    answers: int,
    unsure_rate: float,
    accuracy: float,
    skill: float,
    habit: Floats,
) -> str:
    right = f"about {accuracy:.0%} of their sure answers are right"
    if verdict == CARELESS and habit.max() >= 0.9:
        return f"Nearly always answers {listed([classes[habit.argmax()]])}, whatever the item."
    if verdict == CARELESS:
        how = "Does worse than guessing" if skill < -0.25 else "Seems to guess on many items"
        return f"{how}: {right}" + (f", against {typical:.0%} for others." if typical > 0 else ".")
    if verdict == OFTEN_UNSURE:
        known = answers * (1 - unsure_rate) >= FEWEST_ANSWERS
        return f"Is unsure of {unsure_rate:.0%} of their items" + (f"; {right}." if known else ".")
    if verdict == TOO_FEW and answers < FEWEST_ANSWERS:
        return f"Has given under {FEWEST_ANSWERS} answers."
    if verdict == TOO_FEW:
        return "Too few of their answers can be checked against gold or other people's."
    return f"{right.capitalize()}."
