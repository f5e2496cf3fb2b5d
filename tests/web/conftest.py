import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from unsure_learn import Session
from unsure_learn.project import Catalogue, Project
from unsure_learn.web.app import create_app

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"


@pytest.fixture
def make_project(tmp_path):
    """Builds a project whose texts give their row, and whose first third is gold."""

    def make(classes=("cat", "dog", "<i>fox</i>"), n=30, images=False, size=(8, 8), **options):
        y = np.arange(n) % len(classes)
        X = np.eye(len(classes))[y] + np.random.default_rng(0).normal(0, 0.4, (n, len(classes)))
        gold = {row: classes[y[row]] for row in range(n // 3)}
        why = dict.fromkeys(gold, f"Because {MARKUP}")
        folder = tmp_path / "pets"
        session = Session(X, classes, gold, why, path=folder, random_state=0, **options)
        catalogue = Catalogue(folder)
        catalogue.configure(order=classes)
        catalogue.put(
            range(n),
            ids=[f"secret-{row:03}" for row in range(n)],
            texts=[f"{row} {MARKUP}" for row in range(n)],
            table={MARKUP: [MARKUP] * n},
            images=[Image.new("L", size, row) for row in range(n)] if images else None,
        )
        return session, catalogue

    return make


class Site:
    def __init__(self, session, catalogue):
        self.project = Project(session.path, session.strategy)
        self.session, self.catalogue = self.project.session, catalogue
        self.client = TestClient(create_app(self.project))
        self.owner = f"/owner/{catalogue.owner_token}"

    def link(self, name="ann"):
        return f"/label/{self.project.team.invite(name)}"

    def post(self, action, name="ann", **body):
        response = self.client.post(f"{self.link(name)}/{action}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def text(self):
        """The owner's page, as it reads."""
        html = self.client.get(f"{self.owner}?assess=true&accuracy=true").text
        return " ".join(re.sub("<[^>]*>", " ", html).split())

    def manage(self, action, status=200, **body):
        response = self.client.post(f"{self.owner}/{action}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    def answer(self, choice, name="ann", seconds=2.0):
        ticket = self.post("next", name)["item"]["ticket"]
        return self.post("answer", name, ticket=ticket, choice=choice, seconds=seconds)


@pytest.fixture
def make_site():
    return Site


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, "0"

    def start(self):
        command = [sys.executable, "-m", "unsure_learn", "label", self.folder, "--port", self.port]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        links = filter(None, (re.search(r"http://\S+", line) for line in self.process.stdout))
        self.owner, self.link = next(links)[0], next(links)[0]
        self.port = re.match(r"http://127\.0\.0\.1:(\d+)/", self.link)[1]

    def stop(self, how=signal.SIGKILL):
        with self.process:
            self.process.send_signal(how)
        return self.process.returncode


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path / "pets")
    yield server
    if hasattr(server, "process"):
        server.stop()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(ignore_https_errors=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda sent: re.match(r"https?://127\.0\.0\.1:", sent.url) or faults.append(sent)
    )
    yield page
    page.close()
    assert not faults
