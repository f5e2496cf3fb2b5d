"""Takes the pictures in docs/img of the two pages and the report: python -m bench.pictures

Three simulated people label the demo's digits: one careful, one who mostly guesses, and one who is
often unsure.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import expect, sync_playwright
from sklearn.datasets import load_digits

from unsure_learn import UNSURE
from unsure_learn.cli.digits import make_digits
from unsure_learn.project import Project

IMG = Path(__file__).parents[1] / "docs" / "img"
#: The shares of each one's answers that are guesses and unsure, and their seconds for an answer.
TEAM = {"sim-1": (0.03, 0.02, 3.0), "sim-2": (0.75, 0.0, 1.0), "sim-3": (0.03, 0.45, 4.5)}
COMMAND = [sys.executable, "-m", "unsure_learn"]


def simulate(folder):
    make_digits(folder)
    rng, truth = np.random.default_rng(0), load_digits().target
    with Project(folder, overlap=2) as project, project.session.batch():
        project.catalogue.configure(instructions="Choose the digit, or Unsure if it is unreadable.")
        for turn in range(200):
            for name, (guesses, unsure, pace) in TEAM.items():
                query = project.session.ask(name)
                label = rng.integers(10) if rng.random() < guesses else truth[query.item]
                seconds = pace * (1 + np.exp(-turn / 40)) * rng.lognormal(0, 0.25)
                project.session.tell(
                    query, UNSURE if rng.random() < unsure else label, seconds=seconds
                )
    with Project(folder) as project:
        for name in TEAM:
            project.team.invite(name)
        project.export(out := folder / "out")
    files = ["--features", out / "pool.npz", "--gold", out / "gold-labels.csv", "--out", out]
    subprocess.run([*COMMAND, "fit", out / "answers.csv", *files], check=True)


def photograph(page, folder, owner):
    page.set_viewport_size({"width": 1120, "height": 800})
    page.goto((folder / "out" / "report.html").as_uri())
    box = page.locator("#next").bounding_box()
    clip = {"x": 0, "y": 0, "width": 1120, "height": box["y"] + box["height"] + 10}
    page.screenshot(path=IMG / "report.png", clip=clip, full_page=True)

    page.set_viewport_size({"width": 1280, "height": 1000})
    page.goto(owner)
    expect(page.locator("#review .item")).to_have_count(10, timeout=120_000)
    expect(page.locator("#accuracy svg")).to_be_visible(timeout=120_000)
    page.screenshot(path=IMG / "owner.png")

    with Project(folder) as project:
        token = project.team.add("newcomer")
    page.set_viewport_size({"width": 1120, "height": 560})
    page.goto(f"{owner.split('/owner/')[0]}/label/{token}")
    while not page.is_visible("#feedback"):
        page.keyboard.press("8")
        expect(page.locator("#work")).to_have_attribute("aria-busy", "false", timeout=60_000)
    page.screenshot(path=IMG / "labelling.png")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, sync_playwright() as driver:
        simulate(folder := Path(scratch, "digits"))
        command = [*COMMAND, "label", folder, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                links = filter(None, (re.search(r"http://\S+", line) for line in server.stdout))
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
                photograph(browser.new_page(), folder, next(links)[0])
            finally:
                server.kill()
