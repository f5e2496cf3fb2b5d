"""What the owner's page shows."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn.crowd.verdicts import CONCERNS, SOUND, VERDICTS
from unsure_learn.project import Assessment, Project
from unsure_learn.project.cards import Card, Content, tally
from unsure_learn.responses import UNSURE
from unsure_learn.web.charts import Chart, ticks

COLOURS = 8
#: How many items are listed for review, and of those settled last.
LISTED = 10


def overview(
    project: Project, token: str, found: Assessment | None, curve: pd.DataFrame | None
) -> dict[str, Any]:
    """The counts are as of now; `found` and the accuracy `curve` may be older, or None."""
    session = project.session
    history, gold = session.history(times=True, aside=True), session.gold()
    history = history[~history["machine"]]
    truth = history["item"].map({row: label for row, (label, _) in gold.items()})
    unsure = history["label"] == UNSURE
    tested = truth.notna() & ~unsure
    history = history.assign(unsure=unsure, gold=tested, right=tested & (history["label"] == truth))
    counted = history[~history["aside"] & truth.isna()]
    labelled = counted["item"][~counted["unsure"]].nunique()
    people = _people(project, history, found)

    def card(row: int, label: Any, confidence: float) -> Card:
        content, own = project.content(row), history[history["item"] == row]
        image = f"{token}/image/{row}" if content["image"] else None
        names = own["annotator"].astype(str) + np.where(own["aside"], " (set aside)", "")
        shown = Content(content["text"], content["fields"], image)
        votes = tally(names, own["label"])
        return Card(row, project.catalogue.id(row), shown, label, confidence, votes)

    review = [] if found is None else found.review.to_numpy(object).tolist()
    return {
        "project": project.folder.name,
        "state": project.status(),
        "found": found,
        "pool": session.n_items - len(gold),
        "labelled": labelled,
        "only_unsure": counted["item"].nunique() - labelled,
        "n_gold": len(gold),
        "answers": int((~history["aside"]).sum()),
        "people": sorted(people, key=lambda person: person["rank"]),
        "review": [card(*entry) for entry in [e for e in review if e[0] not in gold][:LISTED]],
        "settled": [card(r, gold[r][0], 1) for r in project.settled[::-1][:LISTED] if r in gold],
        "classes": project.classes,
        "instructions": project.catalogue.setting("instructions") or "",
        "pace": _pace([person for person in people if person["pace"]]),
        "curve": curve,
        "accuracy": None if curve is None else _accuracy(curve),
    }


def _people(project: Project, history: pd.DataFrame, found: Assessment | None) -> list[Any]:
    links, aside = project.team.links(), set(map(str, project.session.aside))
    judged = [] if found is None else found.annotators.to_dict("records")
    verdicts = {str(row["annotator"]): row for row in judged}
    groups = history.groupby(history["annotator"].astype(str), sort=False).indices
    columns = {name: history[name].to_numpy() for name in ("gold", "right", "unsure", "seconds")}
    people = []
    for position, name in enumerate({**links, **groups}):
        own, verdict = groups.get(name, []), None if name in aside else verdicts.get(name)
        seconds = columns["seconds"][own]
        seconds = seconds[~np.isnan(seconds)]  # answers that were brought in have no time
        # Medians, since one coffee break would swamp a mean.
        parts = np.array_split(seconds, np.clip(len(seconds) // 8, 1, 25)) if len(seconds) else []
        person = {
            "name": name,
            "token": links.get(name),
            "colour": position % COLOURS,
            "paused": project.team.is_paused(name),
            "aside": name in aside,
            "judged": verdict,
            # Only those who need a look move to the top, so that the rest stay where they are.
            "rank": min(VERDICTS.index(verdict["verdict"] if verdict else SOUND), len(CONCERNS)),
            "answers": len(own),
            "seconds": np.median(seconds) if parts else None,
            "pace": parts and (np.cumsum(list(map(len, parts))), list(map(np.median, parts))),
        }
        people.append(
            person | {key: columns[key][own].sum() for key in ("gold", "right", "unsure")}
        )
    return people


def _pace(people: list[dict[str, Any]]) -> Chart | None:
    """Time per answer against answers given: Figure 4 of Tang (2019), for the busiest 24."""
    people = sorted(people, key=lambda person: -person["pace"][0][-1])[:24]
    if not people:
        return None
    slowest = max(max(person["pace"][1]) for person in people)
    chart = Chart(ticks(people[0]["pace"][0][-1], 1), ticks(slowest, 0.1), " s")
    for person in people:
        chart.draw(person["name"], person["colour"], *person["pace"])
    return chart


def _accuracy(curve: pd.DataFrame) -> Chart | None:
    if curve.empty:
        return None
    x, middle, low, high = curve[["answers", "accuracy", "low", "high"]].to_numpy(float).T
    chart = Chart(ticks(x[-1], 1), ticks(100, 1), "%")
    chart.draw("Estimated accuracy", 0, x, 100 * middle)
    chart.band = chart.points([*x, *x[::-1]], 100 * np.append(low, high[::-1]))
    return chart
