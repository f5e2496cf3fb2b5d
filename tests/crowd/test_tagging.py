import numpy as np
import pytest
from scipy.stats import beta

from unsure_learn.crowd.tagging import TagClassifier


def test_a_tag_is_what_most_people_choose_however_ready_some_are():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    ticks = X[:, :1] + rng.normal(0, 0.5, (600, 5)) > [0, 0.2, 1.2, 1.4, 1.6]
    model = TagClassifier().fit(X, np.where(ticks, "yes", "no"))
    majority, yes = ticks.sum(axis=1) > 2, ticks.sum(axis=1)
    assert ((model.labels_["label"] == "yes") == majority).all()
    assert np.mean((model.predict(X) == "yes") == majority) > 0.92
    np.testing.assert_allclose(model.consensus_proba_[:, 1], beta(yes + 0.5, 5.5 - yes).sf(0.5))


def test_gold_and_careless_people_outweigh_the_majority_and_machines_have_no_vote():
    truth = np.arange(300) % 2
    guesses = np.random.default_rng(0).integers(2, size=(300, 2))
    y = np.column_stack([truth, truth, truth, guesses, *[1 - truth] * 4]).astype(float)
    y[:60, 1:3] = np.nan
    model = TagClassifier(machines=[5, 6, 7, 8]).fit(None, y, gold={299: 0})
    assert np.mean(model.labels_["label"][:299] == truth[:299]) > 0.98
    assert model.labels_.iloc[-1][["label", "confidence"]].tolist() == [0, 1]


def test_a_tag_has_two_classes():
    with pytest.raises(ValueError, match="two classes"):
        TagClassifier().fit(None, ["a", "b", "c"])
