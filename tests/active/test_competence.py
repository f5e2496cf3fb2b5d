"""A worked example on a line, with three classes. The median pool-to-gold distance m is 2."""

from math import exp, log

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from unsure_learn.active import GOLD, NEW, RELABEL, Answers, Evidence
from unsure_learn.active.evidence import ItemPool, PoolFeatures
from unsure_learn.active.strategies.competence import Competence

X = np.array([[0.0], [4.0], [1.0], [2.0]])
GOLD_CODES = np.int32([0, 1, -1, -1])
# Labeller 0 is right on gold at 0, calls the item at 1 class 2, then calls the gold at 4 class 2.
STORY = [(0, 0, 0, GOLD), (2, 0, 2, NEW), (1, 0, 2, GOLD)]


def evidence(story, X=X, gold=GOLD_CODES, cache=None):
    answers = Answers(*np.int32(story).reshape(-1, 4).T)
    pool = ItemPool(
        PoolFeatures(X, 0), gold, np.arange(3), np.empty(0, int), answers[:0], np.empty(0)
    )
    return Evidence(pool, answers, [], cache={} if cache is None else cache)


def k(delta):
    return 3 ** (-delta / 2)


def near(delta):
    return exp(-(delta**2) / 8)


def eq_1(skill):
    return 1 / (1 + 2 * exp(-skill))


def eq_5(prior):
    return -log((1 / prior - 1) / 2)


def test_eq_1_inverts_eq_5_for_a_newcomer():
    assert_allclose(Competence(evidence([(2, 0, 1, NEW)]), False).right, [0.7])


def test_difficulty_divides_the_skill_in_eq_1():
    assert_allclose(Competence(evidence([]), False).chance(np.array(3.0), 2.0), eq_1(1.5))


def test_repaired_eq_2_to_6():
    start = eq_5((2 * 0.7 + near(1)) / (2 + near(1) + near(3)))
    inspiration, inference = 1 + k(1), (1 - 0.05) / (1 + k(3))
    competence = Competence(evidence(STORY), False)
    assert_allclose(competence.skill, [start * (inspiration * inference) ** 0.5])
    assert_allclose(competence.right, [eq_1(competence.skill[0])])


def test_eq_12_and_13_count_every_gold_item_as_inspiration():
    start = eq_5((2 * 0.7 + near(1)) / (2 + near(1) + near(3)))
    expected = eq_1(start * ((1 + k(1)) * (1 + k(3))) ** 0.5)
    competence = Competence(evidence(STORY), False)
    assert_allclose(competence.right_again(0), [expected])
    assert_allclose(competence.right_on(2, 0), expected)


def test_a_newcomer_is_expected_to_do_as_the_others_did():
    assert_allclose(Competence(evidence(STORY), False).right_again(5), [(7 + 1) / (10 + 2)])


def test_printed_eq_2_to_4():
    c = 1 / (1 - exp(-0.1)) * (1 - 0.05) / (1 + exp(-0.3))
    assert_allclose(Competence(evidence(STORY), True).skill, [c - 1])


def test_printed_eq_6_reads_the_other_labellers():
    story = [(0, 0, 0, GOLD), (1, 0, 1, GOLD), (3, 1, 0, NEW)]
    assert_allclose(Competence(evidence(story), True).right, [(near(2) + near(2)) / 2])


def test_eq_10():
    competence = Competence(evidence([*STORY, (3, 0, 0, NEW), (3, 1, 0, RELABEL)]), False)
    assert_allclose(np.exp(competence.relevance), (1 + k(np.array([1, 3]))) * (1 + k(2)))


def test_eq_18():
    printed, repaired = (Competence(evidence(STORY), printed) for printed in (True, False))
    assert_allclose(printed.gold_rate(0, 0.2), 0.2 * (1 / 3) / printed.right[0])
    assert_allclose(repaired.gold_rate(0, 0.2), 0.2 * (1 - repaired.right[0]) / 0.3)
    assert repaired.gold_rate(1, 0.2) == 0.2


def test_one_competent_answer_outvotes_two_poor_ones():
    gold, truth = np.int32([0] * 20 + [-1]), [(0, 0), (1, 1), (2, 1)]
    story = [(row, who, said, GOLD) for row in range(20) for who, said in truth]
    story += [(20, 1, 1, NEW), (20, 0, 2, RELABEL), (20, 2, 1, RELABEL)]
    competence = Competence(evidence(story, np.arange(21.0)[:, None], gold), False)
    assert competence.votes.label.tolist() == [2]


def random_story(right):
    rng = np.random.default_rng(0)
    X, gold = rng.normal(size=(60, 5)), np.int32([0, 1, 2] * 5 + [-1] * 45)
    story = []
    for row in range(15):
        story += [(row + 15, 0, rng.integers(4), NEW), (row + 30, 1, rng.integers(3), NEW)]
        story += [(row, 0, (gold[row] + 1 - right) % 3, GOLD)]
    return story, X, gold


def first_answer(story, X, gold, printed=False):
    story = [(59, 0, 0, NEW), *story]
    stages = (evidence(story[:end], X, gold) for end in (1, 4, len(story)))
    return [Competence(data, printed).right[0] for data in stages]


def test_competence_falls_to_chance_for_a_labeller_who_is_always_wrong():
    start, soon, end = first_answer(*random_story(right=False))
    assert start > soon > end == pytest.approx(1 / 3)
    start, soon, end = first_answer(*random_story(right=True))
    assert start < soon < end


def test_the_printed_product_rewards_a_labeller_who_is_always_wrong():
    story, X, gold = random_story(right=False)
    assert Competence(evidence([*story, (59, 0, 0, NEW)], X, gold), True).right[-1] > 0.99


def test_competence_ignores_the_scale_of_the_features():
    story, X, gold = random_story(right=True)
    small, large = (Competence(evidence(story, X * scale, gold), False) for scale in (1, 1000))
    assert_allclose(small.right, large.right)
    assert_allclose(small.relevance, large.relevance)


@pytest.mark.parametrize("printed", [True, False])
def test_updating_gives_the_bits_of_starting_afresh(printed):
    story, X, gold = random_story(right=True)
    running, cache = None, {}
    for end in range(0, len(story) + 1, 5):
        running = Competence(evidence(story[:end], X, gold, cache), printed, running)
    afresh = Competence(evidence(story, X, gold), printed)
    assert_array_equal(running.skill, afresh.skill)
    assert running.gold_rate(0, 0.2) == afresh.gold_rate(0, 0.2)
