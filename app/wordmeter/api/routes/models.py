"""Routes for models, their versions and their aliases."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from wordmeter.api.access import ANY_KEY, READ, WRITE
from wordmeter.api.explorer import BINARY, gives
from wordmeter.api.gate import allow_body, is_small
from wordmeter.api.parameters import ALIAS, REF, Id, Name, NumberPaged, Paged, Ref, example
from wordmeter.api.records import Listing, Record, Utc
from wordmeter.api.service import Served
from wordmeter.hcw import Classes
from wordmeter.schema import Strict
from wordmeter.store.proof import proven_model
from wordmeter.words.meaning import Meaning

router = APIRouter(prefix="/v1/models", tags=["Models"])

Number = Annotated[int, Field(ge=1, lt=10**15)]
NoOptions = Annotated[Strict, Query()]
FILE = "application/octet-stream"


class ModelSummary(Record):
    """A name, with its versions and aliases."""

    name: str
    versions: list[int]
    aliases: dict[str, int]


class Version(Record):
    """One learned model. It never changes."""

    model: str
    version: int
    aliases: list[str]
    kind: str
    params: dict[str, Any]
    metrics: dict[str, Any]
    dataset: str | None
    """The data set that it was learned from, which may have been deleted since. Null if it was imported."""
    job: str | None
    created_at: Utc


class VersionInFull(Version):
    """A version, with what its symbols or classes mean."""

    meaning: Meaning | Classes


class AliasBody(Strict):
    """Where an alias points."""

    version: Annotated[Number, Field(strict=True)]


class Alias(Record):
    """A name for a version."""

    model: str
    alias: str
    version: int


@router.get("", dependencies=ANY_KEY)
def list_models(page: Paged, service: Served) -> Listing[ModelSummary]:
    """List the models by name."""
    return Listing[ModelSummary].model_validate(service.store.registry.models(page.limit, page.cursor))


@router.get("/{ref}", response_model=VersionInFull, dependencies=ANY_KEY)
async def get_version(ref: Ref, service: Served) -> Response:
    """Show a version's parameters and metrics, and what its symbols or classes mean."""
    # The row is read afresh, since a cached one may list aliases that have moved.
    row = await run_in_threadpool(service.store.registry.resolve, ref)
    loaded = await service.load(row.ref)

    def work() -> Response:
        meaning: Any = loaded.model.describe()
        version = VersionInFull(**dict(Version.model_validate(row)), meaning=meaning)
        return Response(version.model_dump_json(), media_type="application/json")

    return await service.heavy(work)


@router.get("/{ref}/export", dependencies=READ, **gives(FILE))
async def export_model(ref: Ref, service: Served) -> Response:
    """Download a version's model file. `wordmeter.load_model` runs it with no server, and any server can import it."""
    row = await run_in_threadpool(service.store.registry.resolve, ref)
    content = await service.heavy(service.store.registry.content, row, lane="storage")
    disposition = f'attachment; filename="{row.ref}.safetensors"'
    return Response(content, media_type=FILE, headers={"Content-Disposition": disposition})


@router.post(
    "/{name}/import",
    status_code=201,
    dependencies=WRITE,
    openapi_extra={"requestBody": {"required": True, "content": {FILE: BINARY}}},
)
async def import_model(name: Name, _: NoOptions, request: Request, response: Response, service: Served) -> Version:
    """Add a model file, sent as the body, as a new version. Only a first version takes the alias `default`."""
    registry = service.store.registry

    def work(content: bytes) -> Version:
        number = registry.register(name, proven_model(content), content)
        response.headers["Location"] = f"/v1/models/{name}@{number}"
        return Version.model_validate(registry.resolve(f"{name}@{number}"))

    allow_body(request.scope, service.settings.max_body_bytes)
    if is_small(request.scope):
        await request.body()
    with service.room() as hold:
        return await service.compute(work, b"".join([hold(chunk) async for chunk in request.stream()]), lane="storage")


@router.delete("/{ref}", status_code=204, dependencies=WRITE)
async def delete_versions(ref: Annotated[str, Path(pattern=REF)], service: Served) -> None:
    """Delete the version `name@3`, or with a bare name all of them. A version with an alias cannot be deleted."""
    await service.change_registry(service.store.registry.delete, ref)


@router.get("/{name}/versions", dependencies=ANY_KEY)
def list_versions(name: Name, page: NumberPaged, service: Served) -> Listing[Version]:
    """List a model's versions, oldest first."""
    return Listing[Version].model_validate(service.store.registry.versions(name, page.limit, int(page.cursor or 0)))


@router.get("/{name}/versions/{version}", response_model=VersionInFull, dependencies=ANY_KEY)
async def get_numbered_version(
    name: Name, version: Annotated[Number, Path(openapi_examples=example(1))], service: Served
) -> Response:
    """The same as `GET /v1/models/{name}@{version}`."""
    return await get_version(f"{name}@{version}", service)


@router.delete("/{name}/versions/{version}", status_code=204, dependencies=WRITE)
async def delete_numbered_version(name: Id, version: Annotated[Number, Path()], service: Served) -> None:
    """The same as `DELETE /v1/models/{name}@{version}`."""
    await delete_versions(f"{name}@{version}", service)


@router.get("/{name}/aliases", dependencies=ANY_KEY)
def list_aliases(name: Name, page: Paged, service: Served) -> Listing[Alias]:
    """List a model's aliases."""
    return Listing[Alias].model_validate(service.store.registry.aliases(name, page.limit, page.cursor))


@router.put("/{name}/aliases/{alias}", dependencies=WRITE)
async def set_alias(
    name: Name,
    alias: Annotated[str, Path(pattern=f"^{ALIAS}$", openapi_examples=example("stable"))],
    body: Annotated[AliasBody, Body(openapi_examples=example({"version": 1}))],
    service: Served,
) -> Alias:
    """Point an alias at a version. Moving `default` changes what the bare name means."""
    await service.change_registry(service.store.registry.set_alias, name, alias, body.version)
    return Alias(model=name, alias=alias, version=body.version)


@router.delete("/{name}/aliases/{alias}", status_code=204, dependencies=WRITE)
async def delete_alias(name: Id, alias: Annotated[str, Path(pattern=f"^{ALIAS}$")], service: Served) -> None:
    """Remove an alias. Its version stays."""
    await service.change_registry(service.store.registry.delete_alias, name, alias)
