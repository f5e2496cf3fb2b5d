"""The tables of docs/results/crowds.md: python -m bench.crowd_accuracy --data DIR [TABLE ...]"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.metrics import average_precision_score, log_loss

from bench import crowd_peers as peers
from bench.crowd_data import EXPERT, SMALL, load, responses, split, two_class_sets
from unsure_learn.crowd import CrowdClassifier, DawidSkene, MajorityVote

PEERS = peers.NAMES
SHARES = [0.125, 0.25, 0.5, 1.0]


def show(table, digits=1):
    table = table.round(digits).reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy(object)]
    print(*("| " + " | ".join(map(str, row)) + " |" for row in rows), sep="\n", end="\n\n")


def with_errors(groups):
    """Each group's means and their standard errors, as text."""
    return groups.mean().map("{:+.1f}".format) + groups.sem().map(" ± {:.1f}".format)


def fit_without(crowd, answers, test, **options):
    """The test items are left out altogether, or they would serve as unanswered rows."""
    rows = np.setdiff1d(np.arange(len(crowd.X)), test)
    return CrowdClassifier(**options).fit(crowd.X[rows], responses(crowd, answers)[rows])


def our_probabilities(crowd, answers, test, **options):
    model = fit_without(crowd, answers, test, **options)
    proba = np.zeros((len(test), crowd.truth.max() + 1))
    proba[:, model.classes_] = model.predict_proba(crowd.X[test])
    return proba


def share_needed(curve, goal):
    """The share of the answers from which the curve stays at or above the goal, in percent."""
    below = np.flatnonzero(curve < goal)
    if not len(below):
        return f"< {SHARES[0]:.0%}"
    if (last := below[-1]) == len(curve) - 1:
        return "> 100%"
    return f"{2 ** np.interp(goal, curve[last : last + 2], np.log2(SHARES[last : last + 2])):.0%}"


def splits(args):
    """Every set with features, at both budgets, with each seed."""
    for name, small in SMALL.items():
        crowd = load(args.data, name, args.features)
        for budget in (small, None):
            for seed in range(args.seed, args.seed + args.splits):
                yield name, budget, seed, crowd, *split(crowd, seed, budget)


def classifiers(args):
    records = []
    for name, budget, seed, crowd, answers, test in splits(args):
        found = args.cache(peers.probabilities)(args.data, name, args.features, seed, budget)
        found["kernel=False"] = our_probabilities(crowd, answers, test, kernel=False)
        for share in SHARES:
            part = answers[: round(share * len(answers))]
            found[share] = our_probabilities(crowd, part, test)
        found["CrowdClassifier"], truth = found[1.0], crowd.truth[test]
        for method, proba in found.items():
            right = (proba.argmax(axis=1) == truth).mean()
            loss = log_loss(truth, proba.clip(1e-9), labels=range(proba.shape[1]))
            excess = proba.max(axis=1).mean() - right
            setting = f"{name} : {budget or 'all'}"
            records.append((setting, seed, method, 100 * right, loss, 100 * excess))
    columns = ["set : answers", "seed", "method", "accuracy", "log loss", "confidence - accuracy"]
    runs = pd.DataFrame(records, columns=columns).set_index(columns[:3]).unstack(sort=False)
    means = runs.groupby(level=0, sort=False).mean()
    accuracy = means["accuracy"]

    table = accuracy[[*PEERS, "our Raykar", "kernel=False", "CrowdClassifier"]].copy()
    table.loc["mean"] = table.mean()
    for setting, best in accuracy[PEERS].idxmax(axis=1).items():
        gains = runs["accuracy"].loc[setting].eval(f"CrowdClassifier - `{best}`")
        table.loc[setting, "over the best peer"] = f"{gains.mean():+.1f} ± {gains.sem():.1f}"
    gain = table.loc["mean", "CrowdClassifier"] - table.loc["mean", PEERS].max()
    table.loc["mean", "over the best peer"] = f"{gain:+.1f}"
    show(table)

    accuracy = pd.concat([accuracy, accuracy.mean().to_frame("mean").T])
    needed = {
        peer: [share_needed(row[SHARES].to_numpy(), row[peer]) for _, row in accuracy.iterrows()]
        for peer in PEERS
    }
    show(pd.DataFrame(needed, accuracy.index.rename("answers needed to match")))
    show(means.mean().unstack(0).loc[[*PEERS, "CrowdClassifier"], columns[4:]], 2)
    show(means["confidence - accuracy"][[*PEERS, "CrowdClassifier"]])


def judged(crowd, answers, skene, lab, doubts):
    """The accuracy of each consensus, and the average precision of each ranking of answers."""
    y, sure = responses(crowd, answers), peers.sure(answers)
    model = CrowdClassifier().fit(crowd.X, y)
    vote, ours = (m.consensus_.set_index("item")["label"] for m in (MajorityVote().fit(y), model))
    labels = {"vote": vote, "crowd-kit": skene, "CROWDLAB": lab, "ours": ours}
    row = {k: (v[lab.index] == crowd.truth[lab.index]).mean() for k, v in labels.items()}
    wrong, issues = sure["label"] != crowd.truth[sure["item"]], model.label_issues_
    row |= {f"AP, {name}": average_precision_score(wrong, doubt) for name, doubt in doubts.items()}
    wrong = issues["label"] != crowd.truth[issues["item"]]
    return row | {"AP, ours": average_precision_score(wrong, issues["score"])}


def consensus(args):
    """With all the answers, and with random draws of 30% of them."""
    rows, found = {}, args.cache(peers.consensus)
    draws = [(1.0, 0), *((0.3, args.seed + draw) for draw in range(args.splits))]
    for name in EXPERT:
        crowd = load(args.data, name, args.features)
        for share, seed in draws:
            theirs = found(args.data, name, args.features, share, seed)
            rows[f"{name} : {share:.0%}", seed] = judged(crowd, *theirs)
    runs = 100 * pd.DataFrame(rows).T.rename_axis(["set : answers", "seed"])
    show(runs.groupby(level=0, sort=False).mean())
    show(runs.groupby(level=0, sort=False).sem().dropna().mean().to_frame("standard error").T)


def few_answers(args):
    """The lead over majority vote with few answers an item and no features. Ties count in part."""
    records = []
    for name, each, seed in product(
        EXPERT, (1, 2, 3, 5), range(args.seed, args.seed + args.splits)
    ):
        crowd = load(args.data, name)
        answers = crowd.answers.sample(frac=1, random_state=seed).groupby("item").head(each)
        answers = answers.sample(frac=1, random_state=seed + 1)
        parts = answers.groupby(
            ["annotator", answers.groupby("annotator").cumcount() // 4]
        ).ngroup()
        for people, given in {"": answers, ", split": answers.assign(annotator=parts)}.items():
            y = responses(crowd, given)
            votes = y.counts()[:, :-1]
            rows, winners = (
                votes.any(axis=1) & (crowd.truth >= 0),
                votes == votes.max(axis=1)[:, None],
            )
            vote = winners[rows, crowd.truth[rows]] / winners[rows].sum(axis=1)
            ours = CrowdClassifier().fit(None, y).labels_["label"][rows] == crowd.truth[rows]
            records.append((name, f"{each}{people}", 100 * (ours.mean() - vote.mean())))
    runs = pd.DataFrame(records, columns=["set", "answers", "lead"])
    show(runs.pivot_table("lead", "set", "answers", sort=False))


def baselines(args):
    """crowd-kit's Dawid-Skene beside ours, as it stops by itself and after equally many rounds."""
    rows = {}
    for name in ("agg_bluebirds", "agg_dog"):
        crowd = load(args.data, name)
        model = DawidSkene().fit(responses(crowd, crowd.answers))
        ours, rounds = model.consensus_["label"], {"n_iter": model.n_iter_, "tol": -np.inf}
        rows[name] = {
            "same label": ours.eq(peers.dawid_skene(crowd.answers)).mean(),
            "after equal rounds": ours.eq(peers.dawid_skene(crowd.answers, **rounds)).mean(),
        }
    show(100 * pd.DataFrame(rows).T.rename_axis("set"))


def spoil(answers, habit, n_classes, rng):
    """Overwrite the answers of 30% of the annotators; return the answers and those people."""
    people = answers["annotator"].unique()
    careless = rng.choice(people, round(0.3 * len(people)), replace=False)
    given = {
        "random": rng.integers(n_classes, size=len(answers)),
        "one class": rng.integers(n_classes),
        "unsure": -1,
    }
    labels = answers["label"].mask(answers["annotator"].isin(careless), given[habit])
    return answers.assign(label=labels), careless


def careless(args):
    records = []
    for name, budget, seed, crowd, answers, test in splits(args):
        row = {"set : answers": f"{name} : {budget or 'all'}"}
        for habit in ("random", "one class", "unsure"):
            rng = np.random.default_rng(seed)
            spoilt, people = spoil(answers, habit, crowd.truth.max() + 1, rng)
            model = fit_without(crowd, spoilt, test)
            if "left out" not in row:
                rest = answers[~answers["annotator"].isin(people)]
                guess = our_probabilities(crowd, rest, test).argmax(axis=1)
                row["left out"] = (guess == crowd.truth[test]).mean()
            right = model.predict(crowd.X[test]) == crowd.truth[test]
            row[habit] = right.mean() - row["left out"]
            worst = model.annotator_report_["annotator"][: len(people)]
            row[f"first: {habit}"] = worst.isin(people).mean()
        records.append(row)
    runs = (100 * pd.DataFrame(records).set_index("set : answers")).groupby(level=0, sort=False)
    table = runs.mean().assign(**with_errors(runs[["random", "one class", "unsure"]]))
    show(table[sorted(table, key=lambda column: column.startswith("first"))])


def unsure(args):
    """One simulated annotator: 100 answers, 20 of them unsure and the rest 80% right."""
    records = []
    for name, (X, truth) in two_class_sets(args.data).items():
        margin = abs(peers.tuned_logistic(X, truth)[0].decision_function(X))
        for seed in range(args.seed, args.seed + 2 * args.splits):
            rng = np.random.default_rng(seed)
            train, test = np.split(rng.permutation(len(X)), [100])
            said, chance = truth[train] ^ (rng.random(100) < 0.2), rng.random(100)
            places = {
                "nearest the boundary": margin[train],
                "at random": chance,
                "within one class": chance + (truth[train] == seed % 2),
            }
            for place, order in places.items():
                sure = order.argsort().argsort() >= 20
                models = {
                    "drop unsure + LR": peers.tuned_logistic(X[train[sure]], said[sure])[0],
                    "ours": CrowdClassifier(-1).fit(X[train], np.where(sure, said, -1)),
                }
                errors = {k: 100 - 100 * m.score(X[test], truth[test]) for k, m in models.items()}
                records.append({"who is unsure": place, "set": name, **errors})
    runs = pd.DataFrame(records).eval("change = ours - `drop unsure + LR`")
    runs = runs.groupby(["who is unsure", "set"])
    show(runs.mean().assign(**with_errors(runs[["change"]])))


TABLES = {
    table.__name__: table
    for table in (classifiers, consensus, few_answers, careless, unsure, baselines)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1000, help="that of the first split")
    parser.add_argument("--features", choices=["pca", "standard", "raw"], default="pca")
    parser.add_argument("--cache", help="a folder that keeps the peers' results")
    arguments = parser.parse_args()
    arguments.cache = Memory(arguments.cache, verbose=0).cache
    warnings.simplefilter("ignore")
    for table in arguments.tables or TABLES:
        TABLES[table](arguments)
