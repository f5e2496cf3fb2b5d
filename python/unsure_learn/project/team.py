"""A project's labellers: their links, and whether they are at work."""

from unsure_learn.active import Session
from unsure_learn.project import renamings
from unsure_learn.project.catalogue import Catalogue, new_token
from unsure_learn.responses.values import fold, text_of

LONGEST_NAME = 80


class Team:
    """The labellers of a `Project`, as its `team`. A name is one person in any letter case.

    >>> from unsure_learn.project import Project
    >>> with Project.create("hotel", ["A lovely stay", "A dreadful stay"], ["good", "bad"]) as p:
    ...     _ = p.team.add("ann")
    ...     p.team.rename("ann", "Ann Lee")
    ...     p.team.pause("ann lee")
    ...     list(p.team.links()), p.team.is_paused("Ann Lee")
    (['Ann Lee'], True)
    """

    def __init__(self, session: Session, catalogue: Catalogue) -> None:
        self._session, self._catalogue = session, catalogue

    def links(self) -> dict[str, str]:
        """Each labeller's token, by name. Their page is at /label/<token>."""
        with self._catalogue.transaction() as db:
            return dict(db.execute("SELECT name, token FROM links ORDER BY rowid"))

    def labeller(self, token: str) -> str | None:
        """Whose link this is."""
        found = self._catalogue.first("SELECT name FROM links WHERE token = ?", token)
        return found and found[0]

    def invite(self, name: str, *, renew: bool = False) -> str:
        """The token of a labeller's link, new or not. With `renew` the old link stops working."""
        if (token := self.links().get(name)) and not renew:
            return token
        name = self._known(name) or _tidy(name)
        if name in map(str, self._session.machines):
            raise ValueError(f"{name!r} is a machine, so it cannot have a link.")
        with self._catalogue.transaction(write=True) as db:
            key, token = fold(name), new_token()
            db.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", (key, name, token))
            if renew:
                db.execute("UPDATE links SET token = ? WHERE key = ?", (token, key))
            return db.execute("SELECT token FROM links WHERE key = ?", (key,)).fetchone()[0]

    def add(self, name: str) -> str:
        """As `invite`, but a name that has a link already is an error."""
        if (known := self._known(name)) in self.links():
            raise ValueError(f"There is already a labeller called {known!r}.")
        return self.invite(name)

    def rename(self, old: str, new: str) -> None:
        """Their link, their answers and their open item stay theirs."""
        old, new = self._existing(old), _tidy(new)
        if (known := self._known(new)) not in (None, old):
            raise ValueError(f"There is already a labeller called {known!r}.")
        paused = self.is_paused(old)
        # Inside the links' transaction, so that a failure of the journal changes neither.
        with self._catalogue.transaction(write=True) as db:
            db.execute(
                "UPDATE links SET key = ?, name = ? WHERE key = ?", (fold(new), new, fold(old))
            )
            self._session.rename_annotator(old, new)
        renamings.record(self._catalogue, renamings.LABELLERS, old, new)
        self._mark_paused(old, False)
        self._mark_paused(new, paused)

    def former_names(self) -> dict[str, str]:
        """The present name for each that `rename` has replaced."""
        return renamings.former_names(self._catalogue, renamings.LABELLERS, self._names())

    def pause(self, name: str, paused: bool = True) -> None:
        """Give a labeller no more items, or with `paused=False` let them go on.

        An answer to the item on their screen is still kept.
        """
        self._mark_paused(self._existing(name), paused)

    def is_paused(self, name: str) -> bool:
        """Whether `pause` is in force for this labeller."""
        return fold(name) in (self._catalogue.setting("paused") or ())

    def set_aside(self, name: str, aside: bool = True) -> None:
        """Keep a labeller's answers but count them for nothing, and give them no more items.

        `aside=False` brings the answers back.
        """
        (self._session.set_aside if aside else self._session.bring_back)(self._existing(name))

    def _mark_paused(self, name: str, paused: bool) -> None:
        others = set(self._catalogue.setting("paused") or ()) - {fold(name)}
        self._catalogue.configure(paused=[*others, fold(name)] if paused else [*others])

    def _names(self) -> list[str]:
        return [*map(str, self._session.history(aside=True)["annotator"].unique()), *self.links()]

    def _known(self, name: str) -> str | None:
        """The project's spelling of a name, which may have answers but no link."""
        names = self._names()
        return name if name in names else {fold(n): n for n in names}.get(fold(text_of(name)))

    def _existing(self, name: str) -> str:
        if (known := self._known(name)) is None:
            raise ValueError(f"There is no labeller called {name!r}.")
        return known


def _tidy(name: str) -> str:
    name = " ".join(text_of(name).split())
    if not 0 < len(name) <= LONGEST_NAME or not name.replace("\u200c", "").isprintable():
        raise ValueError(f"A labeller's name must have 1 to {LONGEST_NAME} characters of text.")
    return name
