import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("responses", "io", "optimize", "leur", "evaluation", "learners", "crowd", "features"),
    *("models", "active", "project", "simulate", "datasets", "report", "web", "cli"),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "folder", sorted(p.parent.name for p in ROOT.glob("python/*/*/__init__.py"))
)
def test_a_folder_imports_only_from_earlier_ones(folder):
    allowed = {"_typing", "__version__", *LAYERS[: LAYERS.index(folder) + 1]}
    for path in (ROOT / "python" / "unsure_learn" / folder).rglob("*.py"):
        used = {name.split(".")[1] for name in imports(path) if name.startswith("unsure_learn.")}
        assert used <= allowed, path


def test_the_core_knows_only_numpy_and_scipy():
    for path in ROOT.glob("unsure_core/*.p[yx][xd]"):
        lines = [line.split() for line in path.read_text("utf-8").splitlines()]
        names = {line[1].split(".")[0] for line in lines if line[:1] in (["from"], ["import"])}
        allowed = {"numpy", "scipy", "unsure_core", "libc", "cpython", "cython"}
        assert names <= allowed | sys.stdlib_module_names, path


def test_a_pipeline_loads_no_plotting_web_or_command_line_library_and_prints_nothing():
    program = """
import sys
import sklearn.base
before = set(sys.modules)
from unsure_learn import LEUR, LEURNaive, LEURPC, CrowdClassifier, Session, evaluate, next_batch
from unsure_learn.datasets import load_lidc
X, y = load_lidc(return_X_y=True)
for kind in LEUR, LEURNaive, LEURPC, CrowdClassifier:
    kind().fit(X[:300], y[:300]).predict(X)
session = Session(X, ["a", "b"])
session.tell(session.ask("someone"), "a")
heavy = {"matplotlib", "jinja2", "fastapi", "typer", "rich", "dask", "torch"}
assert not heavy & (set(sys.modules) - before)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
