import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from unsure_learn import CrowdClassifier, Responses, next_batch
from unsure_learn.active import expected_changes
from unsure_learn.active.rule import fit
from unsure_learn.active.rule.duplicates import row_keys
from unsure_learn.active.rule.value import Knowledge


def pool(n=400, answered=60, d=5, seed=0):
    """Two classes that the first column parts, and two faultless answers to the first rows."""
    X = np.random.default_rng(seed).normal(size=(n, d))
    y = np.full((n, 2), np.nan)
    y[:answered] = X[:answered, :1] > 0
    return X, y


def test_the_value_and_the_chance_of_a_change_follow_from_bayes_rule():
    proba = np.random.default_rng(0).dirichlet(np.ones(4) / 2, 50)
    confusion = np.where(np.eye(4), 0.7, 0.1)
    joint = proba[:, :, None] * confusion
    chance, after = joint.sum(axis=1), joint / joint.sum(axis=1, keepdims=True)
    known = Knowledge(proba, np.full(50, 2), 0.7, np.zeros(50, int))
    gain = (chance * (after**2).sum(axis=1)).sum(axis=1) - (proba**2).sum(axis=1)
    assert_allclose(known.value(), gain / 3)
    flips = after.argmax(axis=1) != proba.argmax(axis=1)[:, None]
    assert_allclose(known.change(), (chance * flips).sum(axis=1))


def test_equal_rows_and_no_others_share_a_key(store):
    X = np.random.default_rng(0).integers(-1, 2, (3000, 7)) * np.array([-1.0, *[1] * 6])
    expected = np.unique(X + 0, axis=0, return_inverse=True)[1].ravel()
    assert (pd.factorize(row_keys(store(X)))[0] == pd.factorize(expected)[0]).all()
    assert (row_keys(store(X)) == row_keys(X)).all()


def test_it_asks_near_the_boundary(store):
    X, y = pool()
    batch = next_batch(store(X), y, 20, random_state=0)
    assert list(batch) == ["item", "row", "kind"]
    assert batch["row"].is_unique
    assert np.abs(X[batch["row"], 0]).mean() < np.abs(X[:, 0]).mean() / 3
    assert (batch["kind"] == np.where(batch["row"] < 60, "relabel", "new")).all()


def test_without_features_new_items_come_first_and_then_disputed_ones():
    said = [["a", "a"], ["b", "b"]] * 20 + [["a", "b"], [None, None], ["unsure"] * 2]
    frame = pd.DataFrame(said, [f"i{n:02}" for n in range(43)]).reset_index().melt("index")
    y = Responses.from_frame(frame.set_axis(["item", "annotator", "label"], axis=1))
    batch = next_batch(None, y, 3)
    assert batch["item"][0] == "i41"
    assert dict(batch[["item", "kind"]].to_numpy()) == {
        "i40": "relabel",
        "i41": "new",
        "i42": "new",
    }


@pytest.mark.parametrize("said", [None, "a", "unsure"])
@pytest.mark.parametrize("find", [None, "b"])
def test_before_two_classes_are_named_it_draws_new_items_at_random(said, find):
    X = np.sort(pool()[0], axis=0)
    y = said and [said] * 10 + [None] * 390
    batch = next_batch(X, y, 50, find=find, random_state=0)
    assert (len(batch), set(batch["kind"])) == (50, {"new"})
    assert 150 < batch["row"].mean() < 250
    assert said is None or batch["row"].min() >= 10
    assert np.isnan(batch.attrs["expected_changes"])
    assert batch.equals(next_batch(X, y, 50, find=find, random_state=0))


@pytest.mark.parametrize(("people", "least", "most"), [(2, 10, 20), (1, 0, 4)])
def test_some_lone_answers_are_checked_if_another_person_can(people, least, most):
    X, _ = pool(1000)
    y = np.full((1000, 2), np.nan)
    y[np.arange(100), np.arange(100) % people] = X[:100, 0] > 0
    assert least <= np.sum(next_batch(X, y, 40)["kind"] == "relabel") <= most


def test_items_that_people_were_unsure_of_do_not_come_first():
    X, y = pool()
    said = y.astype(object)
    said[60:100] = "unsure"
    batch = next_batch(X, said, 20)
    assert not batch["row"].between(60, 99).any()
    assert batch.attrs["expected_changes"] < 20


def test_gold_alone_is_enough_and_is_never_asked():
    X, _ = pool(60)
    gold = {row: "high" if X[row, 0] > 0 else "low" for row in range(30)}
    batch = next_batch(X, None, 100, gold, find="high")
    assert sorted(batch["row"]) == list(range(30, 60))
    assert (X[batch["row"][:10], 0] > 0).mean() >= 0.8


def test_machines_make_no_item_count_as_asked():
    X, _ = pool()
    y = pd.DataFrame({"gpt": X[:, 0] > 0, "llama": X[:, 0] > 0.2})
    batch = next_batch(X, y, 15, machines=["gpt", "llama"])
    assert set(batch["kind"]) == {"new"}
    assert np.isnan(batch.attrs["expected_changes"])
    assert (y["gpt"] != y["llama"])[batch["row"]].all()


def test_a_batch_never_holds_equal_rows(store):
    X, y = pool(40, 20)
    X = np.vstack([X, np.tile(X[20:], (50, 1))])
    batch = next_batch(store(X), np.r_[y, np.full((1000, 2), np.nan)], 100)
    assert len(batch) == len(np.unique(X[batch["row"]], axis=0)) == 40


def test_a_crowd_of_near_copies_does_not_fill_the_batch():
    X, y = pool(1500)
    X[1000:] = 1e-3 * X[1000:]
    assert np.sum(next_batch(X, y, 20, random_state=0)["row"] >= 1000) <= 2


def test_a_large_batch_is_whole():
    assert next_batch(*pool(1500), 1200)["row"].nunique() == 1200


def test_the_expected_changes_are_near_the_real_ones():
    expected, quick, real = 0, 0, 0
    for seed in range(3):
        rng, X = np.random.default_rng(seed), pool(600, seed=seed)[0]
        said = (X[:, :1] + rng.normal(size=(600, 1)) > 0) ^ (rng.random((600, 3)) < 0.15)
        y = np.where([1, 0, 0] | (np.arange(600)[:, None] < 200), said, np.nan)
        y[:, 2] = np.nan
        before, batch = CrowdClassifier().fit(X, y), next_batch(X, y, 150)
        y[batch["row"], 2] = said[batch["row"], 2]
        real += np.sum(CrowdClassifier().fit(X, y).labels_["label"] != before.labels_["label"])
        expected += batch.attrs["expected_changes"]
        quick += expected_changes(before, 150)
    assert 1 / 1.5 < expected / real < 1.5
    assert quick == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_streamed_rows_compete_with_the_rest(kind):
    X, y = pool(3000)
    more = [
        ([f"s{n}" for n in range(a, a + 700)], kind(X[a : a + 700])) for a in range(200, 3000, 700)
    ]
    batch = next_batch(kind(X[:200]), y[:200], 30, more=iter(more))
    streamed = batch[batch["row"] >= 200]
    assert len(streamed) > 20
    assert streamed["item"].tolist() == [f"s{row}" for row in streamed["row"]]
    assert np.abs(X[batch["row"], 0]).mean() < 0.2


@pytest.mark.parametrize("ball", [False, True])
def test_screening_a_huge_pool_loses_little(monkeypatch, ball):
    X, y = pool(20_000, 300, 3)
    distance = np.linalg.norm(X, axis=1) - 1.54 if ball else X[:, 0]
    y[:300] = distance[:300, None] > 0
    whole = next_batch(X, y, 50, random_state=0)
    monkeypatch.setattr(fit, "KEPT", 1000)
    screened = next_batch(X, y, 50, random_state=0)
    assert not screened.equals(whole)
    assert np.abs(distance[screened["row"]]).mean() < np.abs(distance[whole["row"]]).mean() + 0.05
    assert screened.attrs == pytest.approx(whole.attrs, rel=0.3)


def test_a_memory_map_is_not_loaded(tmp_path):
    X, y = pool(150_000, d=100)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    batch = next_batch(mapped, y, 20, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * 0.7
    assert batch.equals(next_batch(X, y, 20, random_state=0))


def test_a_dask_array_gives_the_same_batch_though_a_worker_is_lost(monkeypatch):
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    X, y = pool(30_000)
    monkeypatch.setattr(fit, "KEPT", 1000)
    options = {"n_workers": 2, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        victim, reads = cluster.workers[0], []

        def read(block):
            reads.append(1)
            if len(reads) == 15:
                victim.loop.add_callback(victim.close, executor_wait=False)
                time.sleep(0.1)
            return block

        READERS["read"] = read
        lazy = da.from_array(X, (3000, 5)).map_blocks(_read, meta=X[:0])
        batch = next_batch(lazy, y, 20, random_state=0)
        assert victim.status.name in ("closing", "closed")
    assert batch.equals(next_batch(X, y, 20, random_state=0))


READERS = {}


def _read(block):
    return READERS["read"](block)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size="),
        ({"size": 2.5}, "size="),
        ({"find": "typo"}, "find=.*0.*1"),
        ({"machines": ["gpt"]}, "no annotator 'gpt'"),
        ({"y": [0, 1]}, "inconsistent"),
        ({"X": None, "y": None}, "nothing to choose"),
        ({"gold": {0: "other"}}, "not classes"),
    ],
)
def test_bad_arguments_are_named(options, message):
    X, y = pool()
    with pytest.raises(ValueError, match=message):
        next_batch(**{"X": X, "y": y, "size": 5, **options})
