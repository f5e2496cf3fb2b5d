"""Every public class and function has a docstring with an example, and each example runs."""

import doctest
import importlib
import inspect
from pathlib import Path

import pytest

import unsure_learn

PACKAGE = Path(unsure_learn.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(importlib.import_module(module), optionflags=flags)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("package", ["", *unsure_learn._SUBPACKAGES])
def test_public_names_have_examples(package):
    module = getattr(unsure_learn, package) if package else unsure_learn
    found = {name: getattr(module, name) for name in module.__all__}
    code = {k: v for k, v in found.items() if inspect.isclass(v) or inspect.isfunction(v)}
    code = {k: v for k, v in code.items() if not k.endswith("Warning")}
    assert [name for name, value in code.items() if ">>> " not in (value.__doc__ or "")] == []
