"""Models by name: immutable, numbered versions, and aliases that point at them."""

import hashlib
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from wordmeter.errors import ConflictError, DamagedError, InputError, NotFoundError
from wordmeter.model_file import load_model
from wordmeter.store.database import ChangedError, Database, Page
from wordmeter.store.files import Files
from wordmeter.store.jobs import Lease
from wordmeter.store.tables import AliasRow, CollectionRow, ModelRow, VersionRow

if TYPE_CHECKING:
    from wordmeter.estimator import Model

DEFAULT, LATEST = "default", "latest"


class ModelSummary(NamedTuple):
    """A name with its versions and aliases."""

    name: str
    versions: list[int]
    aliases: dict[str, int]


class Registry:
    """Every change to a model first locks its name's row, so changes to one model happen in turn."""

    def __init__(self, database: Database, files: Files) -> None:
        self._database, self._files = database, files

    def register(
        self,
        name: str,
        model: "Model",
        content: bytes,
        dataset: str | None = None,
        lease: Lease | None = None,
        after: int | None = None,
    ) -> int:
        """Add a version and end its job in one transaction, so that a job makes one version at most.

        An imported model has neither a data set nor a job. `ChangedError` says that `after` is no longer the latest.
        """
        with self._files.draft("models", ".safetensors") as file:
            with self._files.write(file) as stream:
                stream.write(content)
            with self._database.begin() as session:
                self._files.keep(session, file)
                number = self._lock(session, name, new_versions=1)
                if after and _resolve(session, f"{name}@{LATEST}").version != after:
                    raise ChangedError
                is_first = not session.scalar(_versions_of(name).limit(1))
                row = VersionRow(model=name, version=number, kind=model.kind, dataset=dataset)
                row.params, row.metrics = model.checked_params(), _plain(model.state_.get("metrics", {}))
                row.file, row.checksum = file, hashlib.sha256(content).hexdigest()
                row.job = lease.job.id if lease else None
                session.add(row)
                session.flush()
                if is_first:
                    session.add(AliasRow(model=name, alias=DEFAULT, version=number))
                if lease:
                    lease.succeed(session, {"model": name, "version": number})
        return number

    def resolve(self, ref: str) -> VersionRow:
        """Return the version that `name`, `name@3`, `name@latest` or `name@alias` means."""
        with self._database.begin() as session:
            return _resolve(session, ref)

    def load(self, version: VersionRow) -> "Model":
        """Return a version's model."""
        return load_model(self.content(version))

    def content(self, version: VersionRow) -> bytes:
        """Return a version's model file."""
        ref = version.ref
        with self._files.read(version.file, ref) as stream:
            content = stream.read()
        if hashlib.sha256(content).hexdigest() != version.checksum:
            raise DamagedError(f"The file of {ref} is damaged. Restore it from a backup, or train a new version.")
        return content

    def models(self, limit: int, cursor: str | None) -> Page[ModelSummary]:
        """List the names that have versions."""
        in_use = select(ModelRow).where(ModelRow.name.in_(select(VersionRow.model)))
        rows, following = self._database.page(in_use, ModelRow.name, limit, cursor)
        summaries = {row.name: ModelSummary(row.name, [], {}) for row in rows}
        with self._database.begin() as session:
            listed = select(VersionRow).where(VersionRow.model.in_(summaries)).order_by(VersionRow.version)
            for version in session.scalars(listed):
                summaries[version.model].versions.append(version.version)
                summaries[version.model].aliases.update(dict.fromkeys(version.aliases, version.version))
        return Page(list(summaries.values()), following)

    def versions(self, name: str, limit: int, after: int | None) -> Page[VersionRow]:
        """List a model's versions, oldest first."""
        self.resolve(f"{name}@{LATEST}")
        return self._database.page(_versions_of(name), VersionRow.version, limit, after)

    def aliases(self, name: str, limit: int, cursor: str | None) -> Page[AliasRow]:
        """List a model's aliases."""
        self.resolve(f"{name}@{LATEST}")
        return self._database.page(select(AliasRow).filter_by(model=name), AliasRow.alias, limit, cursor)

    def set_alias(self, name: str, alias: str, version: int) -> None:
        """Point an alias at a version."""
        if alias == LATEST:
            raise InputError("`latest` always means the highest version. Choose another alias.")
        with self._database.begin() as session:
            self._lock(session, name)
            _resolve(session, f"{name}@{version}")
            session.merge(AliasRow(model=name, alias=alias, version=version))

    def delete_alias(self, name: str, alias: str) -> None:
        """Remove an alias. Its version stays."""
        with self._database.begin() as session:
            if not session.scalar(delete(AliasRow).filter_by(model=name, alias=alias).returning(AliasRow.alias)):
                raise NotFoundError(f"There is no alias {name}@{alias}.")

    def delete(self, ref: str) -> list[str]:
        """Delete the version that `name@...` means, or all of a bare name's, and return their files."""
        name, at, _ = ref.partition("@")
        with self._database.begin() as session:
            self._lock(session, name)
            doomed = [_resolve(session, ref)] if at else session.scalars(_versions_of(name)).all()
            if not doomed:
                raise _no_model(name)
            for version in doomed:
                if version.aliases:
                    raise ConflictError(
                        f"{version.ref} is in use as {', '.join(version.aliases)}. Move or delete its aliases first."
                    )
                if user := session.scalar(select(CollectionRow.id).filter_by(model=name, version=version.version)):
                    raise ConflictError(f"{version.ref} is in use by the collection {user}. Delete that first.")
                session.delete(version)
                self._files.discard(session, version.file)
        self._files.sweep()
        return [version.file for version in doomed]

    def _lock(self, session: Session, name: str, new_versions: int = 0) -> int:
        insert = self._database.insert(ModelRow).values(name=name, last_version=new_versions)
        raised = {"last_version": ModelRow.last_version + new_versions}
        upsert = insert.on_conflict_do_update(index_elements=["name"], set_=raised)
        return int(session.scalars(upsert.returning(ModelRow.last_version)).one())


def _versions_of(name: str) -> Select[VersionRow]:
    return select(VersionRow).filter_by(model=name)


def _resolve(session: Session, ref: str) -> VersionRow:
    name, _, tag = ref.partition("@")
    tag, query = tag or DEFAULT, _versions_of(name).order_by(VersionRow.version.desc()).limit(1)
    if tag.isdigit():
        narrowed = query.filter_by(version=int(tag))
    else:
        narrowed = query if tag == LATEST else query.where(VersionRow.alias_rows.any(alias=tag))
    if version := session.scalar(narrowed):
        return version
    if not session.scalar(query):
        raise _no_model(name)
    what = "version" if tag.isdigit() else "alias"
    raise NotFoundError(f"{name} has no {what} {tag}. GET /v1/models/{name}/versions lists what it has.")


def _no_model(name: str) -> NotFoundError:
    return NotFoundError(f"There is no model {name}. GET /v1/models lists them.")


def _plain(metrics: dict[str, Any]) -> Any:
    """Return the metrics with null for NaN, which JSON columns refuse."""
    return from_json(to_json(metrics, inf_nan_mode="null", fallback=lambda number: number.tolist()))
