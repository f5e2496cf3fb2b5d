from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax

from unsure_core._em import AnswerTable, Records, posterior
from unsure_learn.crowd.annotators import Annotators, Expectation, PooledAnnotators
from unsure_learn.crowd.em import run_em


def test_posterior_matches_a_sum_over_every_pair():
    rng = np.random.default_rng(0)
    prior, likelihood = rng.dirichlet(np.ones(4), 6), rng.random((6, 5))
    pairs = list(combinations(range(4), 2))
    odds = np.column_stack([prior, *(0.7 * np.sqrt(prior[:, a] * prior[:, b]) for a, b in pairs)])
    joint = odds / odds.sum(axis=1, keepdims=True) * likelihood[:, [0, 1, 2, 3] + [4] * 6]
    expected = joint / joint.sum(axis=1, keepdims=True)
    states, targets, evidence = posterior(prior, 0.7, likelihood)
    np.testing.assert_allclose(evidence, joint.sum(axis=1))
    np.testing.assert_allclose(states, np.c_[expected[:, :4], expected[:, 4:].sum(axis=1)])
    halves = np.eye(4)[np.array(pairs)].mean(axis=1)
    np.testing.assert_allclose(targets, expected[:, :4] + expected[:, 4:] @ halves)


@pytest.mark.parametrize("each", [1, 19])
def test_records_match_numpy(crowd, each):
    y, rng = crowd(n=60, people=20, each=each).y, np.random.default_rng(1)
    states, usual, mix = (rng.dirichlet(np.ones(3), size) for size in (60, 3, None))
    weights, lead, room = rng.random(60), rng.normal(size=20), 3 + rng.random(20)
    answers = AnswerTable(y.row, y.annotator, y.code, 60, 20, 3)
    own, counts = (weights[:, None] * states)[y.row], np.zeros((20, 3, 3))
    np.add.at(counts, (y.annotator, y.code), own)
    np.testing.assert_allclose(answers.counts(states, weights), counts)

    weight, hit = weights[y.row], states[y.row, y.code] - usual[y.code, y.code]
    ahead = (lead[y.annotator] - weight * hit) / (room[y.annotator] - weight * (1 - mix[y.code]))
    up, down = (ahead / 0.4).clip(0, 0.999)[:, None], (-ahead / 0.6).clip(0, 1)[:, None]
    guess = (1 - up - down) * usual[y.code] + up * np.eye(3)[y.code] + down * mix
    dealt = counts.sum(axis=1)[y.annotator] - own + 5 * mix
    dealt /= dealt.sum(axis=1, keepdims=True)
    guess *= 0.7 + 0.3 * dealt / mix
    precision = counts[y.annotator, y.code] - own + 5 * guess / guess.sum(axis=1, keepdims=True)
    precision /= precision.sum(axis=1, keepdims=True)
    logs = (np.log(precision / dealt) + np.log(dealt) / each).reshape(60, each, 3).sum(axis=1)
    options = {"crowd": usual, "mix": mix, "skill": 0.6, "lead": lead, "room": room, "strength": 5}
    records = Records(answers, states, weights, counts, dealing=0.3, **options)
    np.testing.assert_allclose(records.log_posterior(), logs)

    others = softmax(logs[y.row] - np.log(precision / (dealt if each > 1 else mix)), axis=1)
    support, suggested = records.judge(softmax(logs, axis=1), np.eye(3))
    np.testing.assert_allclose(support, others[np.arange(len(others)), y.code])
    np.testing.assert_array_equal(suggested, others.argmax(axis=1))


def test_answers_out_of_range_are_refused():
    codes = np.array([0, 5], np.int32)
    with pytest.raises(ValueError, match="out of range"):
        AnswerTable(codes, codes, codes, 6, 6, 5)


def test_each_round_raises_the_likelihood(crowd):
    y = crowd().y
    annotators, proba, history = Annotators(y, np.full(400, -1)), None, []
    for _ in range(10):
        proba = run_em(annotators, start=proba, max_iter=1)[0]
        factors = annotators.confusions()[y.annotator, :, y.code].reshape(400, 3, 3)
        history.append(np.log(factors.prod(axis=1) @ annotators.shares).sum())
    assert (np.diff(history) > 0).all()


@pytest.mark.parametrize("model", [Annotators, partial(PooledAnnotators, expected=Expectation())])
def test_confusions_are_recovered(crowd, model):
    data = crowd(n=3000, each=5)
    annotators = model(data.y, np.full(3000, -1))
    run_em(annotators)
    found = np.einsum("jkk->j", annotators.confusions()) / 3
    np.testing.assert_allclose(found, data.accuracy, atol=0.04)
