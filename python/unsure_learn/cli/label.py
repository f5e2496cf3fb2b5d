"""`unsure-learn label` and `unsure-learn export`."""

import socket
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from unsure_learn.cli import options
from unsure_learn.cli.console import say, warn

if TYPE_CHECKING:
    from unsure_learn.project import Project

HOST, PORT = "127.0.0.1", 8765
Folder = Annotated[Path, Argument(metavar="PROJECT", help="The project's folder.")]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")]


def label(
    project: Folder,
    items: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table or a folder of images. New ids are added."),
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(
            "--classes",
            "--class",
            metavar="A,B,...",
            help="Or a .txt file with one a line, or repeat the option. By default, the gold's.",
        ),
    ] = None,
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="A table of item, label and explanation.")
    ] = None,
    labellers: Annotated[
        list[str] | None,
        Option("--labeller", "--labellers", metavar="A,B,...", help="Who gets a link. Repeatable."),
    ] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="The page's heading.")] = None,
    instructions: Annotated[
        str | None,
        Option(metavar="TEXT", help="What labellers can open at any time, or a .txt or .md file."),
    ] = None,
    answers: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Earlier answers, each brought in once. Repeatable."),
    ] = None,
    machines: options.Machines = None,
    overlap: Annotated[
        int | None, Option(metavar="N", min=1, help="Have N people answer each item asked.")
    ] = None,
    features: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table or .npz to learn from, in place of what is shown."),
    ] = None,
    show: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Show only these columns. Repeatable.")
    ] = None,
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="How items are chosen. By default, coach.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="The random seed.")] = None,
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help=f"0.0.0.0 lets other machines connect. At first, {HOST}."),
    ] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help=f"0 takes any free port. At first, {PORT}."),
    ] = None,
    serve: Annotated[bool, Option(help="Serve the pages, or only change the project.")] = True,
    item: options.ItemColumn = None,
    text: options.TextColumns = None,
    category: options.CategoryColumns = None,
    use: options.UseColumns = None,
    ignore: options.IgnoreColumns = None,
    encoder: options.Encoder = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Start or resume a labelling project, and serve its pages."""

    def prepare() -> None:
        from unsure_learn.cli.projects import create, resume
        from unsure_learn.features import FeatureOptions
        from unsure_learn.project import Project

        how = FeatureOptions(text or (), category or (), use or (), ignore or (), encoder, decimal)
        files: dict[str, object] = {"items": items or features, "gold": gold, "item": item}
        files |= {"features": features if items not in (None, features) else None}
        files |= {"answers": answers or None, "encoding": encoding}
        settings: dict[str, object] = {"strategy": strategy and strategy.lower()}
        settings |= {"random_state": seed, "machines": machines or None, "overlap": overlap}
        start = resume if Project.exists(project) else create
        start(project, files, _split(classes, encoding), show or [], how, settings)

    if instructions and instructions.lower().endswith((".txt", ".md")):
        instructions = Path(instructions).read_text(encoding).lstrip("\ufeff")
    texts = {"question": question, "instructions": instructions}
    run(project, prepare, host, port, _split(labellers, encoding), texts, serve)


def _split(values: list[str] | None, encoding: str) -> list[str]:
    """One value is a list with commas or a file of lines; of several, each may hold a comma."""
    parts = values or []
    if len(parts) == 1 and parts[0].lower().endswith(".txt"):
        parts = Path(parts[0]).read_text(encoding).lstrip("\ufeff").splitlines()
    elif len(parts) == 1:
        parts = parts[0].split(",")
    return [part.strip() for part in parts if part.strip()]


def run(
    folder: Path,
    prepare: Callable[[], None],
    host: str | None,
    port: int | None,
    labellers: Sequence[str] = (),
    texts: dict[str, str | None] | None = None,
    serve: bool = True,
) -> None:
    if serve and not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise ValueError("The labelling page needs: pip install 'unsure-learn[web]'")
    prepare()
    from unsure_learn.project import Project
    from unsure_learn.project.renamings import updated
    from unsure_learn.responses.values import counted

    with Project(folder) as project:
        session, catalogue = project.session, project.catalogue
        labellers = updated(labellers, project.team.former_names()) if labellers else ()
        for name in labellers or ([] if project.team.links() else ["me"]):
            project.team.invite(name)
        catalogue.configure(**{k: text for k, text in (texts or {}).items() if text is not None})
        say(
            f"Project:    {folder}, with {counted(session.n_items, 'item')} "
            f"({len(session.gold()):,} gold), {len(session.classes_)} classes, "
            f"{counted(session.n_answers(), 'answer')}"
        )
        last_host, last_port = catalogue.setting("address") or (HOST, PORT)
        host, port = last_host if host is None else host, last_port if port is None else port
        if not serve:
            _say_links(project, host, port or last_port)
            return
        from unsure_learn.web import server

        with server.listen(host, port) as listener:
            session.prepare()
            if not server.is_private(listener):
                warn("Other machines can connect, over plain HTTP. Use a network that you trust.")
            _say_links(project, host, listener.getsockname()[1])
            say("\nEvery answer is saved as it is given. Stop with Ctrl+C.")
            server.serve(project, listener)


def _say_links(project: "Project", host: str, port: int) -> None:
    """The address is kept, so that the links which have been handed out go on working."""
    project.catalogue.configure(address=(host, port))
    machine = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
    address = f"http://[{machine}]:{port}" if ":" in machine else f"http://{machine}:{port}"
    token = project.catalogue.owner_token
    say(f"\nOwner (keep this link to yourself):\n  {address}/owner/{token}")
    say("Labellers:")
    for name, token in project.team.links().items():
        say(f"  {address}/label/{token}  {name}")


def export(
    project: Folder,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
) -> None:
    """Write a project's answers, labels and model. Labelling can go on meanwhile."""
    from unsure_learn.project import export_project

    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    files = export_project(project, out)
    say(f"Wrote:      {', '.join(file.name for file in files)} in {out}")
