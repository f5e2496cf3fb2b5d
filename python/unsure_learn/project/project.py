"""`Project`: a session on disk, with what people see of its items and their links."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unsure_learn._typing import Progress
from unsure_learn.active import Session, Strategy
from unsure_learn.features import FeatureOptions
from unsure_learn.io.output import PathLike
from unsure_learn.project import adding, creating
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.display import Display
from unsure_learn.project.export import export_project
from unsure_learn.project.sources import Sources


class Project:
    """Opens the project in `folder`. `strategy` is needed only if it is a class of your own.

    Attributes
    ----------
    session : the `Session` that chooses the questions and keeps the answers
    catalogue : the `Catalogue` of what labellers see, and of their links
    left_out : after `create`, the columns that are no features, each with the reason
    """

    def __init__(self, folder: PathLike, strategy: Strategy | None = None) -> None:
        self.folder = Path(folder).resolve()
        self.session = Session.open(folder, strategy)
        self.catalogue = Catalogue(folder)
        self.left_out: dict[str, str] = {}

    @staticmethod
    def exists(folder: PathLike) -> bool:
        """Whether `folder` holds a project."""
        return creating.exists(Path(folder))

    @classmethod
    def create(
        cls,
        folder: PathLike,
        items: Any,
        classes: Sequence[Any] = (),
        gold: Any = None,
        *,
        features: Any = None,
        show: Sequence[str] = (),
        options: FeatureOptions | None = None,
        item: str | None = None,
        encoding: str = "utf-8",
        progress: Progress | None = None,
        **settings: Any,
    ) -> "Project":
        """Make a project. Columns that would give the gold away are neither shown nor used.

        Parameters
        ----------
        items : a frame, a list of texts, or the path of a table or of a folder of images
        classes : in the order of the buttons; by default, those of the gold
        gold : {item id: label}, or the path of a table of item, label and explanation
        features : a frame or file to learn from in place of the items, matched by id
        show : the columns that labellers see; by default, all that a person can read
        options : how columns become features
        item, encoding : the column of ids, and the encoding of text files
        settings : for the `Session`, such as `strategy` and `random_state`
        """
        sources = Sources(items, features, gold, options or FeatureOptions(), item, encoding)
        left_out = creating.create(Path(folder), sources, classes, show, progress, settings)
        own = settings.get("strategy")
        project = cls(folder, own if isinstance(own, Strategy) else None)
        project.left_out = left_out
        return project

    @property
    def options(self) -> FeatureOptions:
        """How the columns were made into features."""
        return FeatureOptions(**self.catalogue.setting("options") or {})

    def add(
        self,
        items: Any = None,
        gold: Any = None,
        *,
        features: Any = None,
        item: str | None = None,
        encoding: str = "utf-8",
        decimal: str | None = None,
        progress: Progress | None = None,
    ) -> adding.Added:
        """Add the items with new ids, and new or changed gold. The arguments are as in `create`."""
        options = replace(self.options, decimal=decimal or self.options.decimal)
        item = item or self.catalogue.setting("item")
        sources = Sources(items, features, gold, options, item, encoding)
        return adding.add(self.session, self.catalogue, sources, progress)

    def show(self, columns: Sequence[str]) -> None:
        """Show labellers only these columns from now on."""
        self.catalogue.configure(hidden=Display.of(self.catalogue).all_but(columns))

    def export(self, out: PathLike) -> list[Path]:
        """Write the answers, the labels, the gold and the model to a folder, and list the files."""
        return export_project(self.session, out)

    def close(self) -> None:
        """Let go of the project's files. Nothing is lost without this."""
        self.session.close()
        self.catalogue.close()

    def __enter__(self) -> "Project":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
