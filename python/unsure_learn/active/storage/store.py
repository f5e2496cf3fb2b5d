"""A project's folder: its SQLite file, its feature files, and transactions that reach the disk."""

import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import numpy as np
from scipy import sparse

from unsure_learn._typing import Features
from unsure_learn.active.storage.schema import MIGRATIONS
from unsure_learn.io.output import atomic_write

JOURNAL = "journal.sqlite"
APPLICATION_ID = int.from_bytes(b"UnsL", "big")


class ProjectExists(FileExistsError, ValueError):
    """A new project was asked for where there is one already."""


class NoProject(FileNotFoundError, ValueError):
    """There is no project in the folder."""


class Store:
    """Without a folder it lives in memory, so that both kinds of session run the same code.

    Opening a journal of an earlier format migrates it. Any other file is still in format 1.
    """

    def __init__(self, folder: Path | None, name: str = JOURNAL, *, create: bool = False) -> None:
        self.folder, self.name = folder, name
        self._migrations = MIGRATIONS if name == JOURNAL else ()
        self._format = 1 + len(self._migrations)
        self._process = os.getpid()
        self._durable: bool | None = None
        self._unsaved: dict[str, Features] = {}
        self.is_open = True
        if folder and folder.is_file():
            raise NoProject(f"A project is a folder, but {folder} is a file.")
        if folder and create:
            folder.mkdir(parents=True, exist_ok=True)
        elif folder and not (folder / name).is_file():
            raise NoProject(f"There is no project in {folder}: it has no {name}.")
        with self.explained():
            try:
                self._connect("NORMAL", create)
            except sqlite3.OperationalError as error:
                if "locked" in str(error):
                    raise
                # Sharing the file takes 32 kB for an index, which a full disk does not have.
                self._connect("EXCLUSIVE", create)
        if not create and self.pragma("user_version") < self._format:
            with self.transaction(write=True):
                self._run(self._migrations[self.pragma("user_version") - 1 :])

    def _connect(self, locking: str, create: bool) -> None:
        file = self.folder / self.name if self.folder else ":memory:"
        self.db = sqlite3.connect(file, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            self.db.execute(f"PRAGMA locking_mode = {locking}")
            self._check(create)
            self.db.execute("PRAGMA journal_mode = WAL")
            self.db.execute("PRAGMA fullfsync = ON")  # macOS ignores a plain fsync
        except BaseException:
            self.db.close()
            raise

    def _check(self, create: bool) -> None:
        # An empty file is what remains of a creation that was cut short.
        empty = not self.db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        if create and not empty:
            raise ProjectExists(
                f"{self.folder} already holds a project. Resume it with Session.open, "
                "or choose another folder."
            )
        if create:
            return
        if empty:
            raise NoProject(f"There is no project in {self.folder}: its creation did not finish.")
        if self.pragma("application_id") != APPLICATION_ID:
            raise ValueError(f"The {self.name} in {self.folder} is not a file of unsure-learn.")
        if (found := self.pragma("user_version")) > self._format:
            raise ValueError(
                f"The project in {self.folder} has format {found}, and this release reads up to "
                f"{self._format}. Upgrade unsure-learn."
            )

    def create(self, schema: str) -> None:
        """Call within a transaction, so that of two processes only one can succeed."""
        self._check(create=True)
        self._run([schema, *self._migrations, f"PRAGMA application_id = {APPLICATION_ID}"])

    def _run(self, scripts: Sequence[str]) -> None:
        for statement in ";".join(scripts).split(";"):
            self.db.execute(statement)
        self.db.execute(f"PRAGMA user_version = {self._format}")

    def pragma(self, name: str) -> int:
        return self.db.execute(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def transaction(self, *, write: bool, durable: bool = True) -> Iterator[None]:
        """All or nothing. One that is not `durable` survives a kill, but maybe not a power cut."""
        if not self.is_open:
            raise ValueError("This session is closed.")
        if self.folder and self._process != os.getpid():
            raise RuntimeError("A project cannot cross a fork. Call Session.open in the child.")
        with self.explained():
            if write and durable != self._durable:
                self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            try:
                self.db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self.db.execute("COMMIT")
            finally:
                self.db.rollback()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            cause = "another process is using it" if "locked" in str(error) else str(error)
            if self.folder and not os.access(self.folder, os.W_OK):
                cause = "the folder is read-only, so work on a copy of it"
            raise OSError(
                f"Cannot use the project in {self.folder}: {cause}. This change was not saved; "
                "every earlier answer is safe."
            ) from error
        except sqlite3.DatabaseError as error:
            raise ValueError(f"The {self.name} in {self.folder} is damaged: {error}.") from error

    def write_features(self, X: Features) -> str:
        """Keep a copy of X under a new name. It is in the project once the journal names it."""
        name = f"features-{secrets.token_hex(6)}.{'npz' if sparse.issparse(X) else 'npy'}"
        if not self.folder:
            self._unsaved[name] = deepcopy(X) if sparse.issparse(X) or X.flags.writeable else X
            return name
        with atomic_write(self.folder / name) as file:
            if sparse.issparse(X):
                sparse.save_npz(file, X, compressed=False)
            else:
                np.save(file, X)
        _sync_folder(self.folder)
        _sync_folder(self.folder.parent)
        return name

    def read_features(self, name: str) -> Features:
        if not self.folder:
            return self._unsaved[name]
        file = self.folder / Path(name).name
        try:
            if file.suffix == ".npz":
                return sparse.load_npz(file)
            return np.asarray(np.load(file, mmap_mode="r"))
        except Exception as error:
            raise ValueError(f"The project's features, {file}, cannot be read: {error}") from error

    def close(self) -> None:
        self.is_open = False
        self.db.close()

    def __del__(self) -> None:
        if hasattr(self, "db") and self._process == os.getpid():
            self.db.close()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix" and os.access(folder, os.R_OK):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
