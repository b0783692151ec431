"""Outcomes of earlier runs, by a key that stands for the file and all that affects its result.

SQLite keeps each commit through a kill or a full disk, which is what lets a run resume.
"""

import sqlite3
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from framecast.fleet.jobs import Outcome
from framecast.fleet.publishing import cannot_write
from framecast.parsers.fleet_output import PRIVATE

# Another layout takes another name. Keys cover the code, so old entries are never misread.
CACHE_FILE = Path(PRIVATE, "cache-2.sqlite")
_CREATE = """
PRAGMA page_size = 16384;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS outcomes (key TEXT PRIMARY KEY, failure TEXT, batch TEXT, place INTEGER);
CREATE TABLE IF NOT EXISTS tables (
    batch TEXT, name TEXT, checksum INTEGER, data BLOB, PRIMARY KEY (batch, name)
);
"""


class DamagedCacheError(Exception):
    """The cache was unreadable, and has been deleted."""


class Cache:
    def __init__(self, database: sqlite3.Connection):
        self._database = database

    def failures(self) -> dict[str, str | None]:
        """Every key, with the reason where its job failed."""
        return dict(self._database.execute("SELECT key, failure FROM outcomes"))

    def add(self, keys: Sequence[str], outcome: Outcome) -> None:
        batch = uuid.uuid4().hex
        fates = [outcome.failures.get(at, (None, True)) for at in range(len(keys))]
        jobs = [
            (keys[at], why, batch, at) for at, (why, is_lasting) in enumerate(fates) if is_lasting
        ]
        tables = [(batch, name, zlib.crc32(data), data) for name, data in outcome.tables.items()]
        with self._database:
            self._database.executemany("REPLACE INTO outcomes VALUES (?, ?, ?, ?)", jobs)
            self._database.executemany("INSERT INTO tables VALUES (?, ?, ?, ?)", tables)

    def batches(
        self, keys: Sequence[str | None], name: str
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """A table of each batch that holds some of `keys`, and which `capture` each `entry` is."""
        stored = {
            key: rest
            for key, *rest in self._database.execute("SELECT key, batch, place FROM outcomes")
        }
        wanted: dict[str, list[tuple[int, int]]] = {}
        for entry, key in enumerate(keys):
            if key is not None:
                batch, place = stored.get(key, ("", 0))
                wanted.setdefault(batch, []).append((place, entry))
        for batch, places in wanted.items():
            query = "SELECT checksum, data FROM tables WHERE batch = ? AND name = ?"
            checksum, data = self._database.execute(query, [batch, name]).fetchone() or (None, None)
            if not isinstance(data, bytes) or checksum != zlib.crc32(data):
                raise sqlite3.DatabaseError("wrong checksum")
            yield pl.read_ipc(data), pl.DataFrame(places, ["capture", "entry"], orient="row")

    def drop(self, keys: Iterable[str]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM outcomes WHERE key = ?", zip(keys))
            self._database.execute(
                "DELETE FROM tables WHERE batch NOT IN (SELECT batch FROM outcomes)"
            )


@contextmanager
def opened(folder: Path) -> Iterator[Cache]:
    path = folder / CACHE_FILE
    for other in set(path.parent.glob("cache-*.sqlite")) - {path}:
        other.unlink()
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_CREATE)
            yield Cache(database)
    except sqlite3.DatabaseError as error:
        # SQLITE_ERROR is what a table of another shape gives.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
            raise cannot_write(path, error) from error
        path.unlink(missing_ok=True)
        raise DamagedCacheError from error
