from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unsure_learn import LEUR, LEURPC, CrowdClassifier, LEURNaive, Responses
from unsure_learn.crowd import PC, SSPC, DawidSkene, MajorityVote, Raykar, near_to_far
from unsure_learn.features import Items
from unsure_learn.report import Report, plot_near_to_far
from unsure_learn.report.words import distinct
from unsure_learn.simulate import ds_annotators

X = np.random.default_rng(0).normal(size=(120, 3))
TRUTH = np.where(X[:, 0] > 0, "cat", "dog")
Y = ds_annotators(X, TRUTH, 4, 60, accuracy=0.9, random_state=0)


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.links, self.parts = set(), [], []
        self.feed(report.to_html())
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.parts.append(data)


def without_features(table):
    y = table if isinstance(table, Responses) else Responses.from_array(table)
    return Report(CrowdClassifier().fit(None, y), None, y)


def test_users_text_stays_text_and_the_page_stands_alone(marked_up):
    page = Page(marked_up)
    assert not page.tags & {"script", "img", "b", "link"}
    assert all(link.startswith("#") for link in page.links)
    for text in ("<script>alert(1)</script>", "=1+1", *marked_up.y.annotators, "&amp;"):
        assert text in page.text
    assert "<script>" not in marked_up._repr_html_()


def test_the_page_opens_with_what_to_do_and_shows_the_figures(marked_up, tmp_path):
    marked_up.save(tmp_path / "new" / "report.html")
    html = (tmp_path / "new" / "report.html").read_text("utf-8")
    assert html.split("<h2>")[1].startswith("What to do next")
    for agreement in marked_up.comparison.table["agreement"]:
        assert f"{agreement:.1%}" in html
    assert html.count("<polyline") == 4
    people = Page(marked_up).text.split("from worst to best")[1]
    assert people.index("</title><b>bold") < people.index('"><img src=x>')


@pytest.mark.parametrize(
    ("estimator", "ablated"),
    [
        (LEUR(gamma=1.0), True),
        (LEUR(loss="hinge", gamma=0.0, alpha=1.0), False),
        (LEURNaive(gamma=1.0, alpha=1.0), True),
        (LEURPC(gamma=1.0, alpha=1.0, eta=10.0), True),
        (PC(alpha=1.0, eta=10.0), False),
        (SSPC(alpha=1.0, eta=10.0), True),
        (Raykar(), False),
    ],
)
def test_every_classifier(estimator, ablated):
    report = Report(estimator.fit(sparse.csr_array(X), Y), sparse.csr_array(X), Y)
    assert ("without_unsure" in report.comparison.table.index) == ablated
    assert ("leaves the unsure answers out" in report.verdict) != ablated
    assert report.comparison.table.loc["method", "agreement"] > 0.8
    assert report.verdict in Page(report).text


@pytest.mark.parametrize("estimator", [CrowdClassifier(), DawidSkene(), MajorityVote()])
def test_without_features(estimator):
    report = Report(estimator.fit(None, Y), None, Y)
    assert (report.comparison, report.verdict) == (None, None)
    text = Page(report).text
    assert "no classifier" in text
    assert f"given to {report.consensus['label'].isna().sum()} items" in text


@pytest.mark.filterwarnings("error")
def test_a_pipeline_over_a_frame_labels_the_items_with_only_unsure_answers():
    frame = pd.DataFrame(X, columns=list("abc"))
    model = make_pipeline(StandardScaler().set_output(transform="pandas"), LEUR()).fit(frame, Y)
    consensus = Report(model, frame, Y).consensus.set_index("item")["label"]
    blank = np.flatnonzero(Y.counts()[:, -1] * ~Y.counts()[:, :-1].any(axis=1))
    assert len(blank)
    assert consensus[blank].tolist() == model.predict(frame.iloc[blank]).tolist()


def test_without_features_the_votes_give_the_curve():
    report = without_features(ds_annotators(X, TRUTH, 8, where="random", random_state=0))
    assert f"The AUC is {near_to_far(report.y).auc:.2f}" in Page(report).text


def test_a_lone_answer_is_not_doubted_for_being_of_the_rarer_class():
    table = [["a", "a", "a"]] * 9 + [["b", "b", "b"], ["a", "a", "b"], ["b", None, None]]
    assert without_features(table).issues[["item", "label"]].to_numpy().tolist() == [[10, "b"]]


def test_anonymous_annotators():
    y = Responses.from_frame(Y.to_frame().drop(columns="annotator"), items=Y.items)
    text = Page(Report(CrowdClassifier().fit(X, y), X, y)).text
    assert "do not say who gave them" in text
    assert "(unknown)" not in text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize(
    "y",
    [
        ["a", "b"],
        [0, 1, "?"],
        [True, False] * 10,
        ["a"] * 19 + ["b"],
        ["a", "b"] + ["?"] * 18,
        [["a", "a"], ["b", None], ["?", None]],
    ],
)
def test_very_few_answers_give_a_page_with_no_nan(y, features):
    rows = X[: len(y)] if features else None
    report = Report(CrowdClassifier().fit(rows, y), rows, y)
    assert report.steps
    assert not {"nan", "nan%", "None", "inf"} & set(Page(report).text.split())


def test_the_size_is_bounded():
    rng = np.random.default_rng(0)
    row, truth = np.arange(3000).repeat(4), rng.integers(120, size=3000)
    code = np.where(rng.random(12000) < 0.6, truth[row], rng.integers(121, size=12000))
    long = [np.array([f"{'x' * 500}{i}" for i in range(n)], object) for n in (3000, 300, 120)]
    names = dict(zip(("items", "annotators", "classes"), long, strict=True))
    report = without_features(
        Responses.from_codes(row, rng.integers(300, size=12000), code, **names)
    )
    assert len(report.to_html()) < 800_000
    assert "and 150 more" in Page(report).text


def test_confusions_and_agreement_of_a_worked_example():
    report = without_features([list("aaab"), list("aaab"), list("bbb?"), list("bbbb")])
    assert report.confusions.matrix.tolist() == [[6, 2, 0], [0, 7, 1]]
    assert report.confusions.mistakes == [(0, 1, 2)]
    assert report.pair_agreement == pytest.approx((2 + 2 + 3 + 4) / 15)


def test_wrong_arguments_are_named():
    model = CrowdClassifier().fit(X, Y)
    with pytest.raises(ValueError, match="needs X"):
        Report(model, None, Y)
    with pytest.raises(ValueError, match="those that the estimator was fitted to"):
        Report(model, X[:50], Y[:50])
    with pytest.raises(ValueError, match="estimator of unsure_learn"):
        Report(LogisticRegression().fit(X, TRUTH), X, Y)
    with pytest.raises(NotFittedError):
        Report(LEUR(), X, Y)


def test_the_plot_draws_the_curves(marked_up):
    found, figure = marked_up.near_to_far, Figure()
    ax = plot_near_to_far(found, figure.subplots())
    figure.draw_without_rendering()
    np.testing.assert_array_equal(ax.lines[0].get_xydata().T, [found.curve.index, found.curve])
    assert {text.get_text() for text in ax.get_legend().get_texts()} > set(found.curves.index)
    with pytest.raises(ValueError, match="both sure and unsure"):
        plot_near_to_far(near_to_far(["a", "b"], [1, 2]))


def test_items_are_shown_whole_with_everyones_answers_or_left_out(tmp_path):
    Image.new("RGB", (3000, 2000), "red").save(tmp_path / "a.jpg")
    ids = [f"{'folder/' * 30}{row}{'.part' * 30}" for row in range(42)]
    table = pd.DataFrame([["a"] * 3, ["b"] * 3] * 20 + [["a", "b", "?"], [None] * 3], ids)
    y = Responses.from_frame(
        table.stack().dropna().reset_index().set_axis(["item", "annotator", "label"], axis=1),
        items=ids,
    )[::-1]
    content = {"text": [f"story {row} " + "z" * 10**5 for row in range(42)], "photo": "a.jpg"}
    items = Items(np.array(ids), pd.DataFrame(content).assign(price=7.5), folder=tmp_path)[::-1]
    model = CrowdClassifier().fit(None, y)
    page = Page(shown := Report(model, None, y, items=items))
    for part in (ids[40], "story 40", "price7.5", "a ×1: 0", "unsure ×1: 2", "holds the content"):
        assert part in page.text
    assert any(link.startswith("data:image/jpeg") for link in page.links)
    assert len(shown.to_html()) < 60_000
    plain = Page(Report(model, None, y)).text
    assert ids[40] in plain
    assert "story" not in plain
    assert "holds the content" not in plain


def test_names_that_differ_read_differently():
    names = [f"Billing / {middle} / the failure of a payment" for middle in ("card", "bank")]
    short = distinct([*names, "x" * 99], 22)
    assert [short[name] for name in names] == names
    assert len(short["x" * 99]) <= 22


def test_each_classs_figures_show_the_rare_class_that_accuracy_hides():
    rng = np.random.default_rng(0)
    rows, y = rng.normal(size=(400, 2)), np.where(np.arange(400) % 20, "usual", "rare")
    report = Report(CrowdClassifier().fit(rows, y), rows, y)
    assert report.comparison.table["agreement"]["method"] == pytest.approx(0.95, abs=0.01)
    assert report.comparison.classes["recall"].round(1).to_dict() == {"rare": 0, "usual": 1}
    assert "macro-F1 on held-out items is 0.49" in Page(report).text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize("checked", [0, 60])
def test_machines_are_rated_by_class_and_are_no_annotators(checked, features):
    table = pd.DataFrame({"gpt": np.where(X[:, 0] > -0.4, "cat", "dog"), "ann": TRUTH})
    table = table.assign(ann=table["ann"][:checked])
    rows = X if features else None
    report = Report(CrowdClassifier(machines=["gpt"]).fit(rows, table), rows, table)
    text = Page(report).text
    assert report.annotators["annotator"].tolist() == ["ann"] * bool(checked)
    assert not {"nan", "nan%", "None", "inf"} & set(text.split())
    assert ("Unchecked" in text) == ("Have people check" in text) == (not checked)
    if checked:
        cats = report.crowd.machine_report_.set_index("label").loc["cat"]
        assert cats.low < (TRUTH[X[:, 0] > -0.4] == "cat").mean() < cats.high
        assert f"{cats.accuracy:.0%} {cats.low:.0%} to" in text.split("when it says cat")[1]
    if checked and features:
        assert report.comparison.classes["support"].sum() == checked


def test_a_users_estimator_of_texts_is_tested_too():
    texts = [f"{name} number {row}" for row, name in enumerate(TRUTH)]
    model = CrowdClassifier(estimator=make_pipeline(TfidfVectorizer(), LogisticRegression()))
    report = Report(model.fit(texts, Y), texts, Y, items=texts)
    assert report.comparison.table["agreement"]["method"] > 0.8
    assert "baseline" not in report.comparison.table.index
    assert " number " in Page(report).text
