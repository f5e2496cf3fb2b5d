"""`Project`: a session on disk, with what people see of its items and their links."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from unsure_learn._typing import Progress
from unsure_learn.active import Session, Strategy
from unsure_learn.features import FeatureOptions
from unsure_learn.io.output import PathLike
from unsure_learn.project import adding, creating, renamings
from unsure_learn.project.assessment import Assessment, assess
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.display import MOST_NUMBERS
from unsure_learn.project.export import export_project
from unsure_learn.project.sources import Sources
from unsure_learn.project.team import Team
from unsure_learn.responses.labels import encode_labels
from unsure_learn.responses.values import text_of


class Project:
    """Opens the project in `folder`. The other arguments are those of `Session.open`.

    Attributes
    ----------
    session : the `Session` that chooses the questions and keeps the answers
    catalogue : the `Catalogue` of what labellers see
    team : the `Team` of labellers, with their links
    left_out : after `create`, the columns that are no features, each with the reason

    >>> items = {"item": ["a", "b", "c"], "text": ["A fine stay", "A bad stay", "A fine room"]}
    >>> with Project.create("hotel", items, ["good", "bad"], {"a": "good", "b": "bad"}) as project:
    ...     token = project.team.add("ann")
    ...     project.status()
    'open'
    """

    def __init__(self, folder: PathLike, strategy: Strategy | None = None, **settings: Any) -> None:
        self.folder = Path(folder).resolve()
        self.session = Session.open(folder, strategy, **settings)
        try:
            self.catalogue = Catalogue(folder)
        except ValueError:
            self.session.close()
            raise
        self.team = Team(self.session, self.catalogue)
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
        answers: Any = None,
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
        answers : given earlier, as a frame of item, annotator and label, or a file or several
        show : the columns that labellers see; by default, all that a person can read
        options : how columns become features
        item, encoding : the column of ids, and the encoding of text files
        settings : for the `Session`, such as `strategy`, `overlap`, `machines` and `random_state`
        """
        sources = Sources(
            items, features, gold, answers, options or FeatureOptions(), item, encoding
        )
        left_out = creating.create(Path(folder), sources, classes, show, progress, settings)
        own = settings.get("strategy")
        project = cls(
            folder, own if isinstance(own, Strategy) else None, estimator=settings.get("estimator")
        )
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
        answers: Any = None,
        show: Sequence[str] = (),
        item: str | None = None,
        encoding: str = "utf-8",
        decimal: str | None = None,
        progress: Progress | None = None,
    ) -> adding.Added:
        """Add the items with new ids, new or changed gold, and the answers that are new.

        The arguments are as in `create`. To `show` a column that was left out, give `items` again.
        The gold and the answers may still use the former names of classes and labellers.
        """
        options = replace(self.options, decimal=decimal or self.options.decimal)
        item = item or self.catalogue.setting("item")
        former = self.former_classes(), {} if answers is None else self.team.former_names()
        sources = Sources(items, features, gold, answers, options, item, encoding, *former)
        return adding.add(self.session, self.catalogue, sources, show, progress)

    @property
    def classes(self) -> list[Any]:
        """In the order of the buttons. A class keeps its place when others are added or renamed."""
        classes = dict.fromkeys(self.session.classes_.tolist())
        order = self.catalogue.setting("order") or []
        new = iter(sorted(classes.keys() - set(order)))
        kept = [name if name in classes else next(new, None) for name in order]
        return [name for name in (*kept, *new) if name is not None]

    def add_class(self, label: Any) -> None:
        """Offer one more class, on the last button."""
        order, label = self.classes, self._as_class(label)
        self.catalogue.configure(order=order)
        self.session.add_class(label)
        self.catalogue.configure(order=[*order, label])

    def rename_class(self, old: Any, new: Any) -> None:
        """Give a class another label, in every answer and gold item too."""
        self.catalogue.configure(order=self.classes)
        self.session.rename_class(old, new := self._as_class(new))
        self.catalogue.configure(order=self.classes)
        renamings.record(self.catalogue, renamings.CLASSES, text_of(old), new)

    def former_classes(self) -> dict[Any, Any]:
        """The present label for each that `rename_class` has replaced."""
        return renamings.former_names(self.catalogue, renamings.CLASSES, self.classes)

    def _as_class(self, label: Any) -> Any:
        """A typed name as a number, if the other classes are numbers."""
        if not isinstance(label, str):
            return label
        if isinstance(self.classes[0], str):
            return text_of(label)
        return next(iter(encode_labels([label], typed=False)[1].tolist()), label)

    @property
    def settled(self) -> list[int]:
        """The rows that `settle` has made gold, in that order."""
        gold = self.session.evidence().gold
        return [row for row in self.catalogue.setting("settled") or () if gold[row] >= 0]

    def settle(self, row: int, label: Any) -> None:
        """Decide an item's label, which makes it gold. `row` is as in the review list."""
        settled = self.settled
        if row not in settled and row in self.session.gold():
            raise ValueError("This item is gold already.")
        self.catalogue.configure(settled=[*(other for other in settled if other != row), int(row)])
        try:
            self.session.add_gold({row: label})
        except ValueError:
            self.catalogue.configure(settled=settled)
            raise

    def reopen(self, row: int) -> None:
        """Take back `settle`. The answers to the item count again as they did."""
        if row in self.settled:
            self.session.remove_gold([row])
            self.catalogue.configure(settled=self.settled)

    def content(self, row: int) -> dict[str, Any]:
        """What labellers see of an item: its text, its fields, and whether it has an image.

        Where the catalogue has nothing, the fields are the first 50 features.
        """
        if content := self.catalogue.content(row):
            return content
        values = self.session.X[[row], :MOST_NUMBERS]
        values = np.ravel(values.toarray() if sparse.issparse(values) else values)
        fields = [(f"feature {column}", f"{value:.4g}") for column, value in enumerate(values)]
        return {"text": "", "fields": fields, "image": False}

    def status(self) -> str:
        """Whether there is work left: "open", "finished", or else "needs people".

        The last means that only a new or a paused labeller could be asked anything.
        """
        team, aside = self.team, set(map(str, self.session.aside))
        active = [name for name in team.links() if name not in aside and not team.is_paused(name)]
        if any(self.session.status(name) == "open" for name in active):
            return "open"
        return "finished" if self.session.status() == "finished" else "needs people"

    def assess(self) -> Assessment:
        """How good the labels are, whom to look at, and what more answers would bring."""
        return assess(self.session)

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
