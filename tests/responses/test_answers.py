import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import DataConversionWarning

from unsure_learn import UNSURE, Responses
from unsure_learn.responses import LabelWarning, as_responses, class_codes, is_unsure
from unsure_learn.responses.values import factorize


def long(*rows):
    return pd.DataFrame(rows, columns=["item", "annotator", "label"])


def triples(y):
    return list(map(tuple, y.to_frame().to_numpy(object).tolist()))


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "f4", "f8", "U3", "U4", "S5"])
@pytest.mark.parametrize("distinct", [1, 100, 5000])
def test_factorize_gives_back_the_values(dtype, distinct):
    values = np.random.default_rng(0).integers(distinct, size=10_000).astype(dtype)[::2]
    codes, found = factorize(values)
    assert (len(found), found.dtype) == (len(set(values)), values.dtype)
    assert (found[codes] == values).all()


@pytest.mark.parametrize(
    ("y", "classes", "rows", "codes"),
    [
        (np.array([1, -1, 1]), [-1, 1], [0, 1, 2], [1, 0, 1]),
        ([True, False], [False, True], [0, 1], [1, 0]),
        (np.array([2.0, 1.0]), [1.0, 2.0], [0, 1], [1, 0]),
        (np.array([2.0, np.nan, 1.0]), [1, 2], [0, 2], [1, 0]),
        ([1, 0, UNSURE, None], [0, 1], [0, 1, 2], [1, 0, 2]),
        ([1, "1.0", 1.0, 2], [1, 2], [0, 1, 2, 3], [0, 0, 0, 1]),
        (["1", "0"], ["0", "1"], [0, 1], [1, 0]),
        (["NA", "None", "0", ""], ["0", "NA", "None"], [0, 1, 2], [1, 2, 0]),
        (["Cat", "cat", "cat ", "dog."], ["cat", "dog."], [0, 1, 2, 3], [0, 0, 0, 1]),
        (["cafe\u0301", "café", "CAFÉ"], ["café"], [0, 1, 2], [0, 0, 0]),
        (["1.1", "1.10", "01", "1"], ["01", "1", "1.1", "1.10"], [0, 1, 2, 3], [2, 3, 0, 1]),
        (pd.Series([1, None, 2], dtype="Int64"), [1, 2], [0, 2], [0, 1]),
        (pd.Series([True, None, False], dtype="boolean"), [False, True], [0, 2], [1, 0]),
        (pd.Series(["b", None, "a"], dtype="string"), ["a", "b"], [0, 2], [1, 0]),
        (pd.Categorical(["b", None, "a"], ["z", "b", "a"]), ["a", "b"], [0, 2], [1, 0]),
        (pl.Series([1, None, 2]), [1, 2], [0, 2], [0, 1]),
        (pl.Series(["b", None, "?"], dtype=pl.Categorical), ["b"], [0, 2], [0, 1]),
        (np.ma.array([5, 6, 7], mask=[0, 1, 0]), [5, 7], [0, 2], [0, 1]),
    ],
)
def test_labels_keep_their_type_and_gaps_are_not_answers(y, classes, rows, codes):
    y = as_responses(y)
    assert repr(y.classes.tolist()) == repr(classes)
    assert (y.row.tolist(), y.code.tolist()) == (rows, codes)
    assert y.row.dtype == y.annotator.dtype == y.code.dtype == np.int32


@pytest.mark.parametrize("label", ["Unsure", "NOT SURE", "I can’t tell", "i don't know.", " ? "])
def test_plain_spellings_are_unsure(label):
    assert is_unsure(label)
    assert as_responses(["a", label]).classes.tolist() == ["a"]


def test_a_given_unsure_label_replaces_the_plain_spellings_but_not_unsure():
    assert as_responses(["?", "!", UNSURE, "x"], unsure_label=[]).classes.tolist() == [
        "!",
        "?",
        "x",
    ]
    assert as_responses(np.array([0, -1, 1, 9]), [-1, 9]).code.tolist() == [0, 2, 1, 2]
    assert as_responses(as_responses([0, -1, 1, UNSURE]), -1).code.tolist() == [0, 2, 1, 2]


@pytest.mark.parametrize("label", ["Ambiguous", "Unclear", "CantTell", "hard to say"])
def test_a_lookalike_of_unsure_is_named_with_the_option(label):
    with pytest.warns(LabelWarning, match=f"{label}.*unsure_label="):
        assert label in as_responses(["a", label]).classes


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed"),
        (np.linspace(0, 1, 5), "Unknown label type: continuous"),
        (np.linspace(0, 1, 50_000), "Unknown label type: continuous"),
        (np.array([0, np.inf]), "inf"),
        (np.array([1j, 0]), "Complex"),
        (np.zeros((2, 2, 2)), "1d array"),
        (np.arange(1001), "limit is 1,000 classes"),
        ([{"a": 1}, {"b": 2}], "one text or number"),
        (long((1, "a", "x")), "from_frame"),
    ],
)
def test_bad_y(y, message):
    with pytest.raises(ValueError, match=message):
        as_responses(y)


def test_a_column_vector_warns():
    with pytest.warns(DataConversionWarning):
        assert as_responses(np.array([[1], [0]])).code.tolist() == [1, 0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_long_and_wide(frame):
    expected = [(1, "a", 0), (2, "a", 1), (2, "b", 0)]
    wide = {"a": [0, 1, None], "b": [None, 0, None]}
    rows = {"task": [2, 1, 2, 3], "Worker ID": list("baab"), "label": [0, 0, 1, None]}
    for columns in (rows, {"item": [1, 2, 3], **wide}):
        y = Responses.from_frame(frame(columns))
        assert (triples(y), len(y), y.classes.dtype.kind) == (expected, 3, "i")
    assert triples(Responses.from_array(frame(wide))) == [(i - 1, a, c) for i, a, c in expected]


def test_a_wide_frame_whose_columns_are_integers():
    frame = pd.DataFrame({"item": ["x", "y"], 7: ["a", "b"], 8: [None, "a"]})
    assert triples(Responses.from_frame(frame)) == [("x", 7, "a"), ("y", 7, "b"), ("y", 8, "a")]
    assert Responses.from_array(frame[[7, 8]]).annotators.tolist() == [7, 8]


def test_a_wide_frame_with_ids_in_its_index_or_people_who_always_disagree():
    y = Responses.from_frame(pd.DataFrame({"a": "x", "b": "y"}, index=["q", "p"]))
    assert triples(y) == [("p", "a", "x"), ("p", "b", "y"), ("q", "a", "x"), ("q", "b", "y")]


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype("category"),
        lambda frame: pl.from_pandas(frame).cast({"label": pl.Enum(["z", "y", "x"])}),
    ],
)
def test_nullable_and_categorical_frames(convert):
    y = Responses.from_frame(convert(long(("b", 1, "y"), ("a", 2, None), ("a", 1, "x"))))
    assert (triples(y), y.tally) == ([("a", 1, "x"), ("b", 1, "y")], {"empty": 1})


def test_a_column_of_annotators_is_noticed_in_a_large_shuffled_table():
    rng = np.random.default_rng(0)
    item = rng.permutation(150_000) // 3
    frame = pd.DataFrame({"item": item, "made_by": rng.integers(50, size=len(item)), "label": 0})
    with pytest.raises(ValueError, match="'made_by' looks like one"):
        Responses.from_frame(frame)


def test_a_repeated_answer_counts_once_and_the_last_stands():
    frame = long((0, "e", "cat"), *[(0, who, "cat") for who in "abcd"], *[(0, "e", "dog")] * 5)
    y = Responses.from_frame(frame)
    assert (y.counts().tolist(), y.tally) == ([[4, 1, 0]], {"repeated": 5})


def test_answers_with_no_annotator_are_separate():
    y = Responses.from_frame(pd.DataFrame({"item": [0, 0, 0], "label": list("aab")}))
    assert (
        y.counts().tolist() == Responses.from_frame(y.to_frame()).counts().tolist() == [[2, 1, 0]]
    )


def test_an_empty_label_is_no_answer_and_replaces_none():
    y = Responses.from_frame(long((0, "a", "cat"), (0, "a", " "), (0, "b", None)))
    assert (triples(y), y.tally, len(y.annotators)) == ([(0, "a", "cat")], {"empty": 2}, 1)


def test_ids_are_matched_by_their_text():
    frame = long((0, "a", "x"), ("0", "b", "x"), (7.0, "a", "y"), ("007", "A ", "x"))
    y = Responses.from_frame(frame, items=["007", "7", "unasked", "0"])
    assert y.counts()[:, :2].tolist() == [[1, 0], [0, 1], [0, 0], [2, 0]]
    assert y.annotators.tolist() == ["a", "b"]


def test_ids_that_differ_in_case_are_one_only_where_the_features_say_so():
    frame = long(("aB", "a", "x"), ("Ab", "a", "y"), ("C", "a", "y"))
    assert Responses.from_frame(frame, items=["Ab", "aB", "c"]).code.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("frame", "items", "message"),
    [
        (long(), None, "no answers"),
        (long(("007", "a", "x")), [7], "item has no features: '007'"),
        (long((1, "a", "x")), [1, 2, "2"], "repeated in the features: '2'"),
        (long((1, "a", "x"), (None, "a", "y")), None, "item id is missing"),
        (long(("1.23457E+17", "a", "x")), None, "lost digits"),
        (pd.DataFrame({"thing": [1], "label": ["x"]}), None, "no item column.*item="),
        (pd.DataFrame({"item": [1, 1, 2, 2], "who": list("abab"), "what": 0}), None, "annotator="),
        (pd.DataFrame({"item": [1, 1, 2, 2], "who": list("abab"), "label": 0}), None, "'who'"),
    ],
)
def test_bad_frames(frame, items, message):
    with pytest.raises(ValueError, match=message):
        Responses.from_frame(frame, items=items)


def test_from_codes_checks_its_codes():
    with pytest.raises(ValueError, match="code must hold a number from 0 to 2"):
        Responses.from_codes([0], [0], [3], items=1, annotators=1, classes=["a", "b"])


ANSWERS = st.dictionaries(
    st.tuples(st.integers(0, 12), st.sampled_from("abc")),
    st.sampled_from(["x", "y", "z", UNSURE]),
    min_size=1,
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(ANSWERS, st.randoms(), st.lists(st.integers(0, 12), max_size=20))
def test_order_indexing_and_round_trips(answers, random, rows):
    table = [(*key, label) for key, label in answers.items()]
    random.shuffle(table)
    y = Responses.from_frame(long(*table), items=range(13))
    assert triples(y) == triples(pickle.loads(pickle.dumps(y))) == sorted(table)
    part = y[np.array(rows, int), ...]
    assert triples(part) == [answer for row in rows for answer in sorted(table) if answer[0] == row]
    assert triples(part.compact()) == triples(part)
    assert (part.counts() == y.counts()[rows]).all()
    assert set(part.compact().annotators) == {answer[1] for answer in triples(part)}


def test_class_codes():
    assert class_codes(["DOG ", "bird", None, 1.0], ["1", "dog"]).tolist() == [1, -1, -1, 0]


def test_stated_confidences_follow_their_answers():
    frame = long(
        *((2, "share", "x"), (1, "share", "y"), (1, "percent", "x"), (2, "percent", "y")),
        *(
            (1, "sign", "x"),
            (1, "grade", "x"),
            (2, "grade", "x"),
            (2, "word", "y"),
            (3, "word", ""),
        ),
    ).assign(Confidence=["0,8", 1, 1, 95, "5 %", 1, 4, "high", 0.5])
    y = Responses.from_frame(frame)
    stated = {(1, "share"): 1, (2, "share"): 0.8, (1, "percent"): 0.01, (2, "percent"): 0.95}

    def confidences(y):
        return y.to_frame().set_index(["item", "annotator"])["confidence"].dropna().to_dict()

    assert confidences(y) == confidences(as_responses(y, "x")) == {**stated, (1, "sign"): 0.05}
    part = y.select(y.given_by(["Share", "percent"])).compact()
    assert confidences(part) == confidences(Responses.from_frame(part.to_frame())) == stated
    assert (len(part), part.annotators.tolist()) == (3, ["percent", "share"])
    assert part[[1]].confidence.tolist() == [0.95, 0.8]
    assert not y.given_by(()).any()
    with pytest.raises(ValueError, match="no annotator 'gpt'"):
        y.given_by("gpt")


def test_numpy_s_text_for_a_gap_is_no_class():
    with pytest.warns(LabelWarning, match="'nan'.*no answer"):
        y = as_responses(np.array(["cat", np.nan, "dog"]))
    assert (y.classes.tolist(), y.row.tolist()) == (["cat", "dog"], [0, 2])
    assert as_responses(["cat", "nan"]).classes.tolist() == ["cat", "nan"]
