"""The one EM loop, between an annotator model and whatever predicts an item's class."""

from collections.abc import Callable

from unsure_core._em import movement, posterior
from unsure_learn._typing import Floats
from unsure_learn.crowd.annotators import Annotators

#: From the items' posterior and their answers' likelihood to each item's prior over the classes.
PriorStep = Callable[[Floats, Floats], Floats]


def run_em(
    annotators: Annotators,
    prior_step: PriorStep | None = None,
    start: Floats | None = None,
    *,
    max_iter: int = 100,
    tol: float = 1e-4,
    steps: int = 1,
) -> tuple[Floats, int]:
    """Each item's posterior and the rounds taken, once the mean item's moves by less than `tol`.

    Without a `prior_step`, the classes' shares are every item's prior. Where that step is slow,
    let the annotators take several `steps` for each of its own.
    """
    proba = annotators.first_guess() if start is None else start
    for rounds in range(1, max_iter + 1):  # noqa: B007
        first = proba
        for step in range(steps):
            annotators.update(proba)
            likelihood = annotators.likelihood()
            if prior_step is None:
                prior = annotators.shares[None]
            elif step == 0:
                prior = prior_step(proba, likelihood)
            before, proba = proba, posterior(prior, 0, likelihood)[0]
            if step and movement(before, proba) < tol:
                break
        if movement(first, proba) < tol:
            break
    return proba, rounds
