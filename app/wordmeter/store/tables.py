"""The database's tables. A change here needs a migration in `alembic/wordmeter_migrations/versions`."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, DateTime, Double, ForeignKey, ForeignKeyConstraint, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("queued", "running")


def new_id() -> str:
    """Return an id that sorts by the time of its making, so that it serves as a cursor too."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(4)}"


def utc_now() -> datetime:
    """Return the time to show on a record. Deadlines use the database's clock instead."""
    return datetime.now(UTC).replace(tzinfo=None)


class Base(DeclarativeBase):
    """Constraints have fixed names, so that migrations can refer to them on every database."""

    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        Status: Text,
        int: BigInteger,
        float: Double,
        datetime: DateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }


class DatasetRow(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    file: Mapped[str]
    n_series: Mapped[int]
    n_readings: Mapped[int]
    labelled: Mapped[bool]
    unit: Mapped[str | None]
    timezone: Mapped[str | None]
    step: Mapped[float | None]


class ModelRow(Base):
    """A name. It outlives its versions, so that no number is used twice."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class VersionRow(Base):
    __tablename__ = "versions"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    kind: Mapped[str]
    params: Mapped[dict[str, Any]]
    metrics: Mapped[dict[str, Any]]
    dataset: Mapped[str | None]
    job: Mapped[str | None] = mapped_column(unique=True)
    """An imported version has neither a data set nor a job."""
    file: Mapped[str]
    checksum: Mapped[str]

    alias_rows: Mapped[list["AliasRow"]] = relationship(lazy="selectin", viewonly=True)

    @property
    def ref(self) -> str:
        return f"{self.model}@{self.version}"

    @property
    def aliases(self) -> list[str]:
        return sorted(row.alias for row in self.alias_rows)


class AliasRow(Base):
    __tablename__ = "aliases"
    __table_args__ = (ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),)

    model: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]


class CollectionRow(Base):
    """It keeps its version from being deleted."""

    __tablename__ = "collections"
    __table_args__ = (ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),)

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    version: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    readings: Mapped[bool]
    n_added: Mapped[int] = mapped_column(default=0)
    """Only rises. It numbers the series that have no id, and tells an addition that another came first."""

    parts: Mapped[list["PartRow"]] = relationship(lazy="selectin", viewonly=True, order_by="PartRow.file")

    @property
    def ref(self) -> str:
        return f"{self.model}@{self.version}"

    @property
    def n_series(self) -> int:
        return sum(part.n_series for part in self.parts)

    @property
    def sizes(self) -> dict[str, int]:
        return {name: sum(part.sizes[name] for part in self.parts) for name in self.parts[0].sizes}


class PartRow(Base):
    __tablename__ = "collection_parts"

    file: Mapped[str] = mapped_column(primary_key=True)
    collection: Mapped[str] = mapped_column(ForeignKey("collections.id"), index=True)
    n_series: Mapped[int]
    sizes: Mapped[dict[str, Any]]
    """The bytes of its words, its values and its names."""


class JobRow(Base):
    """The truth about a job. The queue only carries its id."""

    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    request: Mapped[dict[str, Any]]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    queue: Mapped[str]
    status: Mapped[Status] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    result: Mapped[dict[str, Any] | None]
    error: Mapped[str | None]
    held_dataset: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    """Keeps the data set from being deleted until the job ends."""
    attempt: Mapped[int] = mapped_column(default=0)
    """Rises with each claim. A worker's writes count only while it holds the latest."""
    failures: Mapped[int] = mapped_column(default=0)
    due: Mapped[float]
    """When a running job's lease ends, or when a queued job is sent again."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class QueueRow(Base):
    """Until when a worker is known to be listening to a queue."""

    __tablename__ = "queues"

    name: Mapped[str] = mapped_column(primary_key=True)
    due: Mapped[float]


class LooseFileRow(Base):
    """A file that no row refers to, yet or any more, and when it is removed."""

    __tablename__ = "loose_files"

    file: Mapped[str] = mapped_column(primary_key=True)
    due: Mapped[float]


class KeyRow(Base):
    """An API key. A revoked one stays, so that keys stay required."""

    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scopes: Mapped[list[str]]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    revoked_at: Mapped[datetime | None]
