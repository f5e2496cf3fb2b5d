"""`unsure-learn demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unsure_learn.cli.label import HOST, PORT, Port, run


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")] = Path(
        "unsure-learn-demo"
    ),
    label: Annotated[
        bool, Option("--label", help="Instead, label handwritten digits in your browser.")
    ] = False,
    project: Annotated[
        Path, Option(metavar="DIR", help="With --label: the folder that keeps your answers.")
    ] = Path("digits-project"),
    port: Port = PORT,
) -> None:
    """Run the main job on bundled answers: labels, a report and the next batch to ask about."""
    if label:
        from unsure_learn.cli.digits import make_digits

        run(project, lambda: make_digits(project), HOST, port)
        return
    from unsure_learn.cli.examples import show_main_job, show_unsure_gain

    show_main_job(out)
    show_unsure_gain()
