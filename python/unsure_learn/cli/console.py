"""What the commands show while they work."""

import ast
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

_LOG_SECONDS = 5.0
#: The library's arguments whose option has another name.
_OPTIONS = {
    "item": "item-column",
    "annotator": "annotator-column",
    "label": "label-column",
    "unsure_label": "unsure",
    "machines": "machine",
}


def with_options(message: str) -> str:
    """A library's message, with each `name=` or `name=value` as the command line's option."""

    def option(found: re.Match[str]) -> str:
        name = _OPTIONS.get(found[1], found[1].replace("_", "-"))
        try:
            value = ast.literal_eval(found[2] or "True")
        except (SyntaxError, ValueError):
            return found[0]
        if isinstance(value, bool):
            return f"--{name}" if value else f"--no-{name}"
        values = value if isinstance(value, list | tuple) else [value]
        return " ".join(f"--{name} {shlex.quote(str(each))}" for each in values)

    return re.sub(r"`([a-z_]+)=([^`]*)`", option, message)


def say(text: str = "") -> None:
    print(text, flush=True)


def warn(text: str) -> None:
    print(f"Warning: {with_options(text)}", file=sys.stderr, flush=True)


def check_not_input(outputs: list[Path], inputs: list[Path | None]) -> None:
    for output in filter(Path.is_file, outputs):
        if any(path and path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(
                f"{output} is an input and would be overwritten. Choose another --out."
            )


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """A callback that shows long work: as a bar on a terminal, or else as a line now and then."""
    if not sys.stderr.isatty():
        last = monotonic()

        def log(stage: str, share: float) -> None:
            nonlocal last
            if monotonic() - last > _LOG_SECONDS:
                last = monotonic()
                print(f"{stage}: {share:.0%}", file=sys.stderr, flush=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1, visible=False)
        yield lambda stage, share: bar.update(
            task, description=stage, completed=share, visible=True
        )
