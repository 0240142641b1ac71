"""The connection to SQLite or PostgreSQL, and what little differs between the two."""

import sqlite3
import weakref
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import URL, ColumnElement, Double, Select, create_engine, event, literal_column, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import InstrumentedAttribute, sessionmaker

from wordmeter.errors import InputError, StorageError
from wordmeter.settings import Settings

Row = TypeVar("Row")

# An arbitrary number that names the lock under which one process at a time migrates.
MIGRATION_LOCK = 0x776F7264
# A server that has gone silent is noticed within about ten seconds.
POSTGRESQL_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}


class ChangedError(Exception):
    """What a change was based on has been replaced."""


class Page(NamedTuple, Generic[Row]):
    """Some items of a list, and the cursor of those that follow."""

    items: Sequence[Row]
    next: str | None


class Database:
    """Opens transactions: `with database.begin() as session`."""

    def __init__(self, settings: Settings) -> None:
        if settings.database_url:
            url = make_url(settings.database_url.get_secret_value())
        else:
            url = URL.create("sqlite", database=str(settings.embedded("wordmeter.db")))
        options: dict[str, Any]
        if url.get_backend_name() == "sqlite":
            self.insert: Any = sqlite.insert
            clock, options = "((julianday('now') - 2440587.5) * 86400)", {"timeout": 30}
            self._migration_lock = "BEGIN IMMEDIATE"
        elif url.get_backend_name() in ("postgres", "postgresql"):
            url, self.insert = url.set(drivername="postgresql+psycopg"), postgresql.insert
            clock, options = ("CAST(extract(epoch FROM clock_timestamp()) AS double precision)", POSTGRESQL_TIMEOUTS)
            self._migration_lock = f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
        else:
            raise InputError(f"WORDMETER_DATABASE_URL must name PostgreSQL or SQLite, not {url.get_backend_name()}.")
        self.now: ColumnElement[float] = literal_column(clock, Double)
        """Seconds since 1970 on the database's clock, which all machines share."""
        self.engine = create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)
        # An engine that is merely dropped leaves its pooled connections open.
        weakref.finalize(self, self.engine.dispose)
        event.listen(self.engine, "connect", _prepare)
        event.listen(self.engine, "handle_error", _as_outage)
        self.begin = sessionmaker(self.engine, expire_on_commit=False).begin

    def migrate(self) -> None:
        """Bring the tables up to date. Replicas that start together take turns."""
        from wordmeter_migrations import upgrade

        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(self._migration_lock)
                upgrade(connection)
        except OperationalError as error:
            raise StorageError(f"The database cannot be opened: {error.orig}") from None

    def ping(self) -> None:
        """Raise unless the database answers."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("SELECT 1")

    def page(self, query: Select[Row], key: InstrumentedAttribute[Any], limit: int, after: object) -> Page[Row]:
        """Return the rows whose key follows `after`, in its order."""
        if after is not None:
            query = query.where(key > after)
        with self.begin() as session:
            rows = session.scalars(query.order_by(key).limit(limit + 1)).all()
        return Page(rows[:limit], str(getattr(rows[limit - 1], key.key)) if len(rows) > limit else None)


def _as_outage(context: ExceptionContext) -> None:
    """Make every lost connection an OperationalError, which callers try again. An idle timeout is not one itself."""
    if context.is_disconnect and not context.is_pre_ping:
        raise OperationalError(None, None, context.original_exception, connection_invalidated=True)


def _prepare(connection: Any, record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")
    else:
        # A process that freezes inside a transaction must not keep its locks for ever.
        connection.execute("SET idle_in_transaction_session_timeout = '10s'")
        connection.commit()
