"""The command line. A command imports numerical libraries only once it runs."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from unsure_learn import __version__
from unsure_learn.cli.console import warn, with_options
from unsure_learn.cli.demo import demo
from unsure_learn.cli.evaluate import evaluate
from unsure_learn.cli.fit import fit
from unsure_learn.cli.label import export, label
from unsure_learn.cli.next import next_items
from unsure_learn.cli.predict import predict

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(demo)
app.command()(fit)
app.command("next")(next_items)
app.command()(evaluate)
app.command()(predict)
app.command()(label)
app.command()(export)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"unsure-learn {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """The best classifier from imperfect human answers, the unsure ones included."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. Bad input ends in a message and the status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            app(arguments, prog_name="unsure-learn")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except MemoryError:
        cause = "There is not enough memory for this input."
    except ValueError as error:
        cause = str(error)
    print(f"Error: {with_options(cause)}", file=sys.stderr)
    sys.exit(1)
