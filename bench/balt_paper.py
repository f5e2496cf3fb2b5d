"""Reruns the protocol of "Bidirectional Active Learning with Gold-Instance-Based Human Training".

python -m bench.balt_paper --data DIR [--only paper sweep learner] [--figures docs/img]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.active_trials import BASELINES, Results, load
from unsure_learn.simulate import LearningLabeller

PAPER = ["leaves", "digits", "butterflies"]
TWO = PAPER[1:]
EVERY = [*BASELINES, "random", "balt"]


def show(title, rows):
    """Prints {row: {column: text}} as a Markdown table."""
    frame = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n\n| | {' | '.join(frame)} |\n|{'---|' * (frame.shape[1] + 1)}")
    for name, row in frame.iterrows():
        print(f"| {name} | {' | '.join(row)} |", flush=True)


def both(results, *setting):
    return "{accuracy:.1f} / {share:.1f}".format(**results.final(*setting).mean())


def panels(path, tasks, label, draw):
    figure = Figure(figsize=(1.4 + 3.2 * len(tasks), 3.4), layout="constrained")
    for task, axes in zip(tasks, figure.subplots(1, len(tasks)), strict=True):
        draw(task, axes)
        axes.set(title=task, xlabel="round")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel(label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def paper(results, folder):
    """Figures 2 and 3."""
    rows = {name: {t: both(results, t, "learning", name) for t in PAPER} for name in EVERY}
    show("Three labellers: final accuracy / wrong labels, in percent", rows)
    settings = {name: ("one", name) for name in EVERY}
    settings["balt, quick learner"] = "one quick", "balt"
    rows = {name: {t: both(results, t, *how) for t in TWO} for name, how in settings.items()}
    show("One labeller", rows)

    def wrong(task, names):
        finals = pd.concat(results.final(task, "learning", name) for name in names)
        return f"{100 * (finals['wrong'] / finals['round']).mean():.1f}"

    groups = {"BALT": ["balt"], "The five baselines": BASELINES}
    rows = {group: {t: wrong(t, names) for t in PAPER} for group, names in groups.items()}
    show("Wrong labels per 100 rounds", rows)

    for column, label in {"accuracy": "test accuracy (%)", "wrong": "wrong labels"}.items():

        def draw(task, axes, column=column):
            for name in EVERY:
                width = 2.5 if name == "balt" else 1
                axes.plot(results.mean(task, "learning", name)[column], label=name, lw=width)

        panels(folder / f"balt-{column}.png", PAPER, label, draw)


def sweep(results, folder):
    """Figure 5."""
    names = {f"ρ⁰ = {rho}": f"balt, rho {rho}" for rho in (0.05, 0.1, 0.2, 0.3, 0.4)}
    names["ρ⁰ = 0.2"] = "balt"
    rows = {rho: {t: both(results, t, "learning", names[rho]) for t in TWO} for rho in names}
    show("Final accuracy / wrong labels, in percent", rows)

    def draw(task, axes):
        for rho, name in names.items():
            axes.plot(results.mean(task, "learning", name)["accuracy"], label=rho)

    panels(folder / "balt-rho.png", TWO, "test accuracy (%)", draw)


def learner(results, _):
    """Real people's accuracy while they were taught, beside simulated ones' on the same items."""
    rows = {}
    for source in ("teach_butterflies", "teach_chinese"):
        X, y, _ = load(results.data, source)
        items = pd.Index(pd.read_csv(results.data / source / "truth.csv")["item"])
        log = pd.read_csv(results.data / source / "responses.csv").sort_values("step")
        log["row"] = items.get_indexer(log["item"])
        log["real"], log["simulated"] = log["label"] == y[log["row"]], False
        start = log["real"][log["step"] < 2].mean()
        for seed, (_, lesson) in enumerate(log.groupby("annotator")):
            person, right = LearningLabeller(X, y, accuracy=start, random_state=seed), []
            for row, phase in zip(lesson["row"], lesson["phase"], strict=True):
                right.append(person.answer(row) == y[row])
                if phase == "teach":
                    person.learn(row, y[row])
            log.loc[lesson.index, "simulated"] = right
        stages = np.array(["lessons 1–10", "lessons 11–20", "test", "test"])[log["step"] // 10]
        for who in ("real", "simulated"):
            rows[f"{source}, {who}"] = (
                log[who].groupby(stages, sort=False).mean().map("{:.0%}".format).to_dict()
            )
    show("Right answers", rows)


def main():
    parts = {part.__name__: part for part in (paper, sweep, learner)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of real data sets")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--figures", type=Path, default=Path("docs/img"))
    parser.add_argument("--cache", type=Path, help="keep each run here, and reuse those it has")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    args.figures.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        for name in args.only:
            parts[name](Results(args.data, args.cache or Path(scratch), seeds), args.figures)


if __name__ == "__main__":
    main()
