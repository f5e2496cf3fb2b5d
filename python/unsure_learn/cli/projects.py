"""Makes or resumes the project that `label` names, and says what it did."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from unsure_learn.active.strategies import registry
from unsure_learn.cli.console import progress, say, warn
from unsure_learn.cli.summary import describe_features, describe_machines
from unsure_learn.features import FeatureOptions
from unsure_learn.project import Project
from unsure_learn.project.creating import LEAKS
from unsure_learn.project.display import Display
from unsure_learn.project.renamings import updated
from unsure_learn.responses import is_unsure, label_key
from unsure_learn.responses.values import counted, listed


def create(
    folder: Path,
    files: dict[str, Any],
    classes: list[str],
    show: list[str],
    options: FeatureOptions,
    settings: dict[str, Any],
) -> None:
    if folder.is_file():
        raise ValueError(f"PROJECT must be a folder, but {folder} is a file. Did you mean --items?")
    if not files["items"]:
        raise ValueError(f"There is no project in {folder}. Start one with --items FILE.")
    given = {name: value for name, value in settings.items() if value is not None}
    with progress() as report:
        project = Project.create(
            folder, classes=classes, show=show, options=options, progress=report, **files, **given
        )
    say(f"Classes:    {listed(project.catalogue.setting('order'), 12)}")
    if recipe := project.catalogue.recipe():
        describe_features(replace(recipe, left_out=project.left_out))
    say(f"Shown:      {listed(Display.of(project.catalogue).columns(), 12) or 'the features'}")
    if files["answers"]:
        _describe_answers(project, len(project.session.history()))
    project.close()


def resume(
    folder: Path,
    files: dict[str, Any],
    classes: list[str],
    show: list[str],
    options: FeatureOptions,
    settings: dict[str, Any],
) -> None:
    with Project(folder, machines=settings["machines"], overlap=settings["overlap"]) as project:
        session, first = project.session, project.options
        strategy = registry.describe(session.strategy)["name"]
        known, named = (
            set(map(label_key, project.classes)),
            updated(classes, project.former_classes()),
        )
        if any(label_key(name) not in known and not is_unsure(name) for name in named):
            raise ValueError(
                f"This project has the classes {listed(project.classes, 12)}, which --classes "
                "cannot change. Leave it out, and add or rename classes on the owner's page."
            )
        _check_same("strategy", [settings["strategy"]], [strategy])
        _check_same("seed", [settings["random_state"]], [session.random_state])
        _check_same("encoder", [options.encoder], [first.encoder])
        for option in ("text", "category", "use", "ignore"):
            _check_same(option, getattr(options, option), getattr(first, option))
        if not (files["items"] or files["gold"] or files["answers"] or show):
            return
        with progress() as report:
            added = project.add(**files, show=show, decimal=options.decimal, progress=report)
        if files["answers"]:
            _describe_answers(project, added.answers)
    if files["items"]:
        say(f"Items:      {added.items:,} added, {added.known:,} there already")
    if added.hidden:
        say(f"Hidden:     {listed(added.hidden)} ({LEAKS})")
    if added.gold:
        say(f"Gold:       {counted(added.gold, 'item')} added or changed")


def _describe_answers(project: Project, new: int) -> None:
    session = project.session
    say(f"Answers:    {new:,} brought in")
    describe_machines(session.history()["annotator"].unique().tolist(), [*session.machines])
    if silent := [name for name in session.machines if not session.n_answers(name)]:
        warn(f"No answer is by {listed(silent)}, which --machine names.")


def _check_same(option: str, given: Iterable[Any], used: Iterable[Any]) -> None:
    used = [value for value in used if value is not None]
    keys = {label_key(value) for value in given if value is not None}
    if keys and keys != set(map(label_key, used)):
        how = f"with --{option} {listed(used, 12)}" if used else f"without --{option}"
        raise ValueError(
            f"This project was made {how}, which cannot change. Leave out --{option} to resume it, "
            "or name a new folder."
        )
