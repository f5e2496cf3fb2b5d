"""A large labelling project, beside a scikit-learn refit on its answers."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import time
import timeit
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from unsure_learn import UNSURE, Session
from unsure_learn.project import Catalogue, Project
from unsure_learn.web.app import create_app

ITEMS, FEATURES, CLASSES, GOLD = 100_000, 384, 10, 200
PEOPLE = [f"labeller-{k}" for k in range(20)]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def pool():
    """Like sentence embeddings: float32, correlated columns, overlapping classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(CLASSES, size=ITEMS)
    latent = rng.normal(size=(ITEMS, 48)) + 0.5 * rng.normal(size=(CLASSES, 48))[y]
    X = latent.astype(np.float32) @ rng.normal(size=(48, FEATURES)).astype(np.float32)
    X += 2 * rng.standard_normal(X.shape, np.float32)
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def simulated(rng, truth):
    """A class, or None for unsure."""
    luck = rng.random()
    return int(truth) if luck < 0.8 else None if luck < 0.85 else int(rng.integers(CLASSES))


@pytest.fixture(scope="module")
def project(pool, tmp_path_factory):
    """Gives a copy of one project as it stands after some number of answers."""
    X, y = pool
    root, rng = tmp_path_factory.mktemp("projects"), np.random.default_rng(1)
    gold = dict(enumerate(y[:GOLD]))
    session = Session(X, range(CLASSES), gold, path=root / "growing", random_state=0)
    catalogue = Catalogue(session.path)
    catalogue.put(range(ITEMS), texts=[f"{row} and some words about it" for row in range(ITEMS)])
    catalogue.close()

    def after(answers):
        if not (kept := root / str(answers)).exists():
            # All but the last 200 are brought in, which takes seconds where asking takes minutes.
            if (earlier := answers - 200 - session.n_answers()) > 0:
                rows = rng.choice(ITEMS, earlier, replace=False)
                labels = [UNSURE if (a := simulated(rng, t)) is None else a for t in y[rows]]
                people = rng.choice(PEOPLE, earlier)
                session.add_responses(
                    pd.DataFrame({"item": rows, "annotator": people, "label": labels})
                )
            with session.batch():
                for turn in range(session.n_answers(), answers):
                    query = session.ask(PEOPLE[turn % len(PEOPLE)])
                    label = simulated(rng, y[query.item])
                    session.tell(query, UNSURE if label is None else label)
            shutil.copytree(session.path, kept)
        shutil.rmtree(root / "copy", ignore_errors=True)
        return shutil.copytree(kept, root / "copy")

    yield after
    session.close()
    shutil.rmtree(root)


def scikit_learn(X, history):
    """Refit on the answers, and rescore the pool."""
    sure = history[history["label"] != UNSURE]
    rows, labels = sure["item"].to_numpy(), sure["label"].to_numpy(int)
    return lambda: LogisticRegression().fit(X[rows], labels).predict_proba(X)


@contextmanager
def server(folder):
    command = [sys.executable, "-m", "unsure_learn", "label", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in process.stdout)
            yield int(next(filter(None, found))[1])
        finally:
            process.kill()


async def labeller(port, token, y, answers, pause, seed):
    """The seconds from each answer to the next item. A bare client leaves the CPU to the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def post(action, **fields):
        body = json.dumps(fields)
        writer.write(
            f"POST /label/{token}/{action} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        return json.loads(await reader.readexactly(int(re.search(rb"length: (\d+)", head)[1])))

    rng, waits, item = np.random.default_rng(seed), [], (await post("next"))["item"]
    for _ in range(answers):
        await asyncio.sleep(rng.uniform(0, 2 * pause))
        choice = simulated(rng, y[int(item["text"].split()[0])])
        start = time.perf_counter()
        item = (await post("answer", ticket=item["ticket"], choice=choice))["item"]
        waits.append(time.perf_counter() - start)
    writer.close()
    return waits


@pytest.mark.parametrize("before", [0, 5_000, 50_000])
def test_answer_to_next_item(pool, project, note, before):
    """Twenty labellers give 30 answers each over HTTP at 4 a second, then 30 with no pause."""
    X, y = pool
    folder = project(before)
    with Project(folder) as opened:
        tokens, start = list(map(opened.team.invite, PEOPLE)), opened.session.n_answers()

    async def team(port, pause):
        people = (labeller(port, token, y, 30, pause, k) for k, token in enumerate(tokens))
        return np.ravel(await asyncio.wait_for(asyncio.gather(*people), 120))

    with server(folder) as port:
        paces = {"80 answers a second": 0.25, "no pause": 0}
        waits = {pace: asyncio.run(team(port, pause)) for pace, pause in paces.items()}
    with Session.open(folder) as session:
        history = session.history()
    assert len(history) == start + sum(map(len, waits.values()))
    with threadpool_limits(1):
        refit = min(timeit.repeat(scikit_learn(X, history), number=1, repeat=2))
    for pace, seconds in waits.items():
        median, p95 = np.percentile(seconds, [50, 95])
        note(
            f"{refit / p95:7.1f}x  {p95 * 1e3:9.2f} ms  against a scikit-learn refit and rescoring;"
            f" 95th percentile at {pace} (median {median * 1e3:.2f} ms)"
        )


def test_reopening_50000_answers(pool, project, versus):
    folder = project(50_000)

    def reopen():
        with Session.open(folder) as session:
            session.abandon(session.ask("newcomer"))

    with Session.open(folder) as session:
        refit = scikit_learn(pool[0], session.history())
    versus(reopen, {"one scikit-learn refit and rescoring": refit})


@pytest.mark.parametrize("answers", [5_000, 50_000])
def test_the_owners_page(pool, project, note, answers):
    """CPU time for the page as it first comes, its figures, an export and one settled item."""
    with Project(project(answers)) as opened, threadpool_limits(1):
        client, owner = TestClient(create_app(opened)), f"/owner/{opened.catalogue.owner_token}"
        opened.session.prepare()
        cpu = partial(timeit.timeit, timer=time.process_time, number=1)
        refit = cpu(scikit_learn(pool[0], opened.session.history()))
        steps = {
            "the page": lambda: client.get(owner).raise_for_status(),
            "its verdicts": lambda: client.get(f"{owner}?assess=true").raise_for_status(),
            "the same again": lambda: client.get(f"{owner}?assess=true").raise_for_status(),
            "its accuracy": lambda: client.get(f"{owner}?accuracy=true").raise_for_status(),
            "an export": lambda: opened.export(opened.folder / "out"),
            "settling an item": lambda: opened.settle(GOLD, 0),
        }
        for name, step in steps.items():
            seconds = cpu(step)
            note(f"{seconds / refit:7.2f} scikit-learn refits  {seconds * 1e3:9.0f} ms  for {name}")
