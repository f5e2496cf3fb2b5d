"""A real server, killed again and again while a team labels."""

import json
import multiprocessing
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import numpy as np
import pytest

from unsure_learn import Session
from unsure_learn.project import Project
from unsure_learn.web import server

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


def fork(target, *args):
    child = multiprocessing.get_context("fork").Process(target=target, args=args, daemon=True)
    child.start()
    return child


def label(port, token, stop, count):
    """As the page does: each request is sent again until the server replies."""

    def post(action, **body):
        while True:
            link = HTTPConnection("127.0.0.1", port, timeout=60)
            with closing(link), suppress(ConnectionError, HTTPException):
                headers = {"Content-Type": "application/json"}
                link.request("POST", f"/label/{token}/{action}", json.dumps(body), headers)
                return json.load(link.getresponse())

    reply = post("next")
    while not stop.is_set():
        reply = post("answer", ticket=reply["item"]["ticket"], choice=0, seconds=count.value)
        count.value += 1
        assert (reply["saved"], reply["answered"]) == ("cat", count.value)


@pytest.mark.parametrize("kills", [3, pytest.param(200, marks=pytest.mark.slow)])
def test_every_answer_counts_once_however_often_the_server_dies(tmp_path, kills):
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    Session(X, ["cat", "dog"], strategy="random", path=tmp_path).close()
    with Project(tmp_path) as project:
        tokens = {name: project.team.invite(name) for name in "abcd"}
    stop, counts = multiprocessing.Event(), {name: multiprocessing.Value("i") for name in tokens}

    def serve():
        server.serve(Project(tmp_path), listener)

    with server.listen("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
        team = [fork(label, port, tokens[name], stop, counts[name]) for name in tokens]
        child = fork(serve)
        for pause in np.random.default_rng(0).uniform(0, 0.03, kills):
            before = counts["a"].value
            while counts["a"].value == before and child.is_alive() and team[0].is_alive():
                time.sleep(0.005)
            time.sleep(pause)
            child.kill()
            child.join()
            child = fork(serve)
        stop.set()
        for person in team:
            person.join(60)
        child.kill()
    assert [person.exitcode for person in team] == [0] * 4
    history = Session.open(tmp_path).history(times=True)
    for name, count in counts.items():
        assert history["seconds"][history["annotator"] == name].tolist() == [*range(count.value)]
    assert len(history) > kills
