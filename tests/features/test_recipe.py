import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unsure_learn import LEUR, UNSURE, Responses
from unsure_learn.features import FeatureOptions, Featurizer, Recipe, read_item_blocks, read_items
from unsure_learn.io import delimited, tables
from unsure_learn.models import Model

CLEAN = "item,size,count,colour\na,1.5,1000,red\nb,-1200.25,2,red\nc,,3,bleu\nd,0.125,4,bleu\n"
RAW = np.array([[1000, 1.5], [2, -1200.25], [3, np.nan], [4, 0.125]])


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "items.csv").write_text(text, "utf-8", newline="")
        return read_items(tmp_path / "items.csv", **options)

    return write_and_read


def expected():
    filled = np.where(np.isnan(RAW), np.nanmean(RAW, axis=0), RAW)
    flags = [[0, 0, 1], [0, 0, 1], [1, 1, 0], [0, 1, 0]]  # size is missing; bleu; red
    return np.hstack([StandardScaler().fit_transform(filled), flags])


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("1000", "1.000"),
    "thousands spaces": EUROPEAN.replace("1200", "1\xa0200").replace("1000", "1 000"),
    "thousands commas": CLEAN.replace("-1200.25", '"-1,200.25"').replace("1000", '"1,000"'),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "accountant": CLEAN.replace("-1200.25", "($1200.25)").replace("1.5", "$1.5"),
    "named gap": CLEAN.replace(",,", ",n/a,"),
    "title, mark and windows": "\ufeffMy items\r\n\r\n" + CLEAN.replace("\n", "\r\n,,,\r\n"),
    "case and spaces": CLEAN.replace("size", "Size").replace("2,red", "2,RED").replace(",", " , "),
    "the answers too": CLEAN.replace("\n", ",label\n", 1)
    .replace("d\n", "d,1\n")
    .replace("u\n", "u,0\n"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_people_save_it(read, how):
    items = read(SAVED[how])
    assert items.ids.tolist() == list("abcd")
    np.testing.assert_allclose(Recipe.fit(items)[1], expected())
    np.testing.assert_allclose(Recipe.fit(read(CLEAN))[0].transform(items), expected())


def test_every_kind_of_table(tmp_path):
    columns = {"item": list("abcd"), "count": [1000, 2, 3, 4], "size": [1.5, -1200.25, None, 0.125]}
    frame = pd.DataFrame({**columns, "colour": ["red", "red", "bleu", "bleu"]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    polars = pl.from_pandas(frame).with_columns(pl.col("colour").cast(pl.Categorical))
    nullable = frame.convert_dtypes().astype({"colour": "category"})
    for items in (*map(read_items, tmp_path.iterdir()), polars, nullable, frame.set_index("item")):
        np.testing.assert_allclose(Recipe.fit(items)[1], expected())


def test_a_categorical_column_of_numbers_stays_categories():
    codes = {"zip": pd.Categorical([1, 2, 1, 2])}
    for frame in (pd.DataFrame(codes), pl.DataFrame({"zip": list("1212")}).cast(pl.Categorical)):
        assert Recipe.fit(frame)[1].tolist() == [[1, 0], [0, 1]] * 2


def test_a_column_of_vectors_is_a_matrix(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 4))
    frame = pl.DataFrame({"embedding": X})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    recipe = Recipe.from_arrays(Recipe.fit(frame)[0].to_arrays())
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(recipe.transform(read_items(path)), Recipe.fit(X)[1])
    with pytest.raises(ValueError, match="all of one length"):
        recipe.transform({"embedding": [[1, 2, 3, 4], None]})


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_featurizer_in_a_pipeline(frame):
    items = frame({"fur": ["long", "short"] * 15, "age": [1, None, 3] * 10, "task": ["t"] * 30})
    y = Responses.from_array(["cat", "dog"] * 14 + [UNSURE, None])
    pipeline = make_pipeline(Featurizer(category="age"), LEUR())
    assert cross_val_score(pipeline, items, y, cv=3).tolist() == [1, 1, 1]
    model = Model.from_estimator(pipeline.fit(items, y)[-1], pipeline[0].recipe_)
    assert model.predict({"fur": ["Short"], "age": [9]}).tolist() == ["dog"]


def test_a_list_of_texts():
    texts = ["a red cat", "a red dog"]
    X = Recipe.fit(texts)[1].toarray()
    assert (Recipe.fit({"review": texts})[0].transform(texts).toarray() == X).all()


def test_new_items_are_matched_by_name(read):
    recipe, X = Recipe.fit(read(CLEAN))
    new = recipe.transform(read("Colour,extra,SIZE,count\ngreen,9,1.5,\n"))
    np.testing.assert_allclose(new, [[0, X[0, 1], 0, 0, 0]])
    with pytest.raises(ValueError, match="no column 'count'"):
        recipe.transform(read("colour,size\nred,1\n"))


@pytest.mark.parametrize(("cell", "separator"), [('"1,250"', ","), ("1,250", ";"), ("1.250", ";")])
def test_an_ambiguous_mark_needs_the_option(read, cell, separator):
    items = read(f"item{separator}x\na{separator}{cell}\nb{separator}2\n")
    with pytest.raises(ValueError, match=r"'1[.,]250' for item 'a'.*decimal="):
        Recipe.fit(items)
    for mark in ".,":
        X = Recipe.fit(items, FeatureOptions(decimal=mark))[1]
        assert X[0, 0] == pytest.approx(-1 if mark in cell else 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",3,", ",about 3,"), "'count' has 'about 3' for item 'c'.*category="),
        (CLEAN.replace("1.5", "inf"), "'size' has infinity for item 'a'"),
        (CLEAN.replace("b,", "a,"), "repeated in the features: 'a'"),
        (CLEAN.replace("b,", ","), "Row 2 of the features has no item id"),
        (CLEAN.replace("count", "size"), "Two columns are called 'size'"),
        (CLEAN.replace("item", "key"), "no item column"),
        ("item,name,code\n1,x,u\n2,y,v\n", "'name': every value differs"),
    ],
)
def test_bad_tables(read, text, message):
    with pytest.raises(ValueError, match=message):
        Recipe.fit(read(text, need_ids=True))


def test_kinds_of_column_and_the_options():
    frame = pd.DataFrame(
        {
            "story": [f"once upon a time {k}" for k in range(8)],
            "zip": [10, 20] * 4,
            "day": ["2024-01-02", "3 March 2024"] * 4,
            "photo": [f"{k}.jpg" for k in range(8)],
            "age": range(8),
        }
    )
    recipe, X = Recipe.fit(frame, FeatureOptions(category=["ZIP"], ignore=["age"]))
    assert [(part.kind, *part.columns) for part in recipe.parts] == [
        ("category", "zip"),
        ("text", "story"),
    ]
    assert list(recipe.left_out) == ["day", "photo", "age"]
    assert sparse.issparse(X)
    np.testing.assert_allclose(recipe.transform(frame).toarray(), X.toarray(), atol=1e-6)
    assert Recipe.fit(frame, FeatureOptions(use=["age"]))[1].shape == (8, 1)


def ngrams(text):
    words = text.lower().split()
    padded = [f" {word} " for word in words if len(word) > 1]
    letters = [word[k : k + n] for word in padded for n in (3, 4) for k in range(len(word) - n + 1)]
    return [
        *(f"<{word}" for word in words),
        *map(str, pairwise(words)),
        *letters,
    ]


def test_text_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abÉж1"), rng.integers(1, 8))) for _ in range(300)]
    words += ["!", "日", "本", "😀", "किताब"]
    texts = ["", *(" ".join(rng.choice(words, rng.integers(40))) for _ in range(200)), ""]
    recipe, X = Recipe.fit({"text": texts[:150]})
    twin = TfidfVectorizer(analyzer=ngrams, min_df=2, sublinear_tf=True)
    Y = twin.fit_transform(texts[:150])
    assert X.shape == Y.shape
    products = recipe.transform({"text": texts}) @ X.T
    np.testing.assert_allclose(
        products.toarray(), (twin.transform(texts) @ Y.T).toarray(), atol=1e-5
    )


def test_text_without_spaces_is_split():
    X = Recipe.fit({"text": ["日本,yes!", "日 本 , YES !"]})[1].toarray()
    assert (X[0] == X[1]).all()


def test_embeddings_keep_their_proportions_and_measurements_do_not():
    noise = np.random.default_rng(0).normal(size=(500, 32))
    embedding = noise * np.linspace(1, 5, 32) + 1e6
    ratio = Recipe.fit(embedding)[1].std(axis=0) / embedding.std(axis=0)
    np.testing.assert_allclose(ratio, ratio[0])
    for spreads in (np.logspace(-2, 2, 32), [1000] + [1] * 31):
        np.testing.assert_allclose(Recipe.fit(noise * spreads)[1].std(axis=0), 1)


def test_only_a_numbered_series_of_columns_is_an_embedding():
    noise = np.random.default_rng(0).normal(size=(500, 20)) * np.linspace(1, 3, 20)
    named = pd.DataFrame(noise, columns=list("abcdefghijklmnopqrst"))
    spread = Recipe.fit(named.join(pd.DataFrame(noise).add_prefix("z")))[1].std(axis=0)
    np.testing.assert_allclose(spread[:20], 1)
    assert spread[20:].max() > 2.5 * spread[20:].min()


def test_a_constant_column_is_no_feature_later_either():
    recipe, _ = Recipe.fit(np.array([[0.1, 0], [0.1, 1], [0.1, 2]]))
    assert recipe.transform([[5, 1]]).tolist() == [[0, 0]]


def test_a_sparse_matrix_stays_sparse(tmp_path):
    X = sparse.csr_array(np.diag([1, 1, 1, 1000.0]))
    parts = {name: getattr(X, name) for name in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "a.npz", item=list("abcd"), **parts)
    np.testing.assert_allclose(Recipe.fit(read_items(tmp_path / "a.npz"))[1].toarray(), np.eye(4))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": [[1], [np.nan]], "item": ["a", "b"]}, "NaN or infinity, first for item 'b'"),
        ({"X": [[1], [2]], "item": ["a"]}, "lengths differ"),
        ({"X": [[1], [2]], "item": [1, 1]}, "repeated"),
        ({"X": [1, 2], "item": [1, 2]}, "items by numeric features"),
        ({"X": [[1]]}, "arrays X and item"),
        ({"X": [[1]], "item": np.array(["a"], object)}, "Save ids as text"),
    ],
)
def test_bad_matrices(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        read_items(tmp_path / "a.npz")


def test_texts_with_no_ids_are_numbered(read):
    items = read('text\nlabel\n"well, fine"\nitem\n')
    assert (items.ids.tolist(), items.column("text").tolist()) == (
        [1, 2, 3],
        ["label", "well, fine", "item"],
    )


def test_images_take_the_ids_that_the_answers_use(tmp_path):
    for name in ("a.png", "b c.JPG", "d.png", "e.png", ".f.png", "notes.txt"):
        (tmp_path / name).touch()
    known = ["a", "https://example.com/x/b%20c.JPG?size=1", "d.png"]
    assert read_items(tmp_path, known=known).ids.tolist() == [*known, "e.png"]
    known = {1: "/data/upload/3/0a1b2c3d-e.png", 2: "/data/local-files/?d=pets/a.png"}
    items = read_items(tmp_path, known=known)
    assert items.ids.tolist() == ["2", "b c.JPG", "d.png", "1"]
    with pytest.raises(ValueError, match="Images are not downloaded"):
        Recipe.fit({"image": ["https://example.com/a.png"]}, FeatureOptions(encoder="any"))


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_the_featurizer_names_its_columns(output):
    frame = pd.DataFrame(
        {"x": [1, None, 3, 4], "fur": list("aabb"), "text": ["a cat", "a dog"] * 2}, list("pqrs")
    )
    plain, named = Featurizer().fit(frame), Featurizer().set_output(transform=output)
    table = named.fit_transform(frame)
    assert list(table.columns) == list(plain.get_feature_names_out(["x", "fur", "text"]))
    assert list(table.columns)[:5] == ["x", "x_missing", "fur_a", "fur_b", "text_0"]
    assert (table.to_numpy() == plain.transform(frame).toarray()).all()
    assert (named.feature_names_in_.tolist(), named.n_features_in_) == (list(frame), 3)
    assert list(plain.fit(np.eye(2)).get_feature_names_out()) == ["x0", "x1"]
    assert not hasattr(plain, "feature_names_in_")


def test_the_memory_for_a_long_text_is_that_of_its_different_words():
    texts = ["the same few words " * 100_000, "few words"]
    tracemalloc.start()
    X = Recipe.fit({"text": texts})[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * len(texts[0])
    assert X.has_canonical_format


def test_a_text_is_counted_alike_however_often_the_tables_grow():
    words = [f"w{k}" for k in range(3000)]
    recipe, X = Recipe.fit({"text": [" ".join(words * 2)] * 2})
    assert X.has_canonical_format
    assert abs(X[[0]] - recipe.transform([" ".join(words * 2)])).max() < 1e-7


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_blocks_add_up_to_the_whole(tmp_path, monkeypatch, suffix):
    for module in (delimited, tables):
        monkeypatch.setattr(module, "BLOCK_BYTES", 300)
    texts = [f'line, "{k}"\nmore\n\nend' if k % 7 else '5" disk' for k in range(200)]
    frame = pd.DataFrame({"size": np.arange(200) / 4, "text": texts})
    for name, part in {"part2": frame[:120], "part10": frame[120:].iloc[:, ::-1]}.items():
        getattr(part, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    blocks, shares = zip(*read_item_blocks(tmp_path), strict=True)
    assert (len(blocks) > 10, list(shares), shares[-1]) == (True, sorted(shares), 1)
    assert [k for block in blocks for k in block.ids] == list(range(1, 201))
    for table in (pd.concat(block.table for block in blocks), read_items(tmp_path).table):
        assert table.to_dict("list") == frame.to_dict("list")


def test_blocks_keep_an_index_that_parquet_stores_as_a_range(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 100)
    pd.DataFrame({"x": 1.0}, pd.RangeIndex(5, 55, name="item")).to_parquet(tmp_path / "a.parquet")
    blocks = [items for items, _ in read_item_blocks(tmp_path / "a.parquet")]
    for ids in (np.concatenate([b.ids for b in blocks]), read_items(tmp_path / "a.parquet").ids):
        assert ids.tolist() == list(range(5, 55))


def test_a_list_of_single_words_is_text():
    assert Recipe.fit({"word": ["cats", "rats", "dogs"]})[0].columns("text") == ["word"]
