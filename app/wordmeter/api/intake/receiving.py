"""From a request to a batch of series, whether it carries JSON, Arrow, a file or a multipart upload."""

import codecs
import re
import shutil
import sys
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Generic, NamedTuple, TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from wordmeter.api.gate import allow_body, header, is_small
from wordmeter.api.intake.arrow import ARROW, holds_series, parse_arrow
from wordmeter.api.intake.bodies import parse_json
from wordmeter.api.service import Service, service_of
from wordmeter.errors import InputError, StorageError, TooLargeError, summarize
from wordmeter.reader.columnar import packed_buffers_size
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.read import read_file
from wordmeter.reader.report import Report
from wordmeter.series import Batch
from wordmeter.series.body import Parsed, SeriesBody, validated

Options = TypeVar("Options", bound=BaseModel)
Result = TypeVar("Result")

JSON = "application/json"
BODY_LIST = re.compile(rb'"(series|ids|labels|groups|words)"\s*:\s*\[|"timestamps"\s*:\s*\[\s*\[')
REPEATABLE = {name for name, field in ReadOptions.model_fields.items() if field.annotation == list[str]} | {"meters"}


class Received(NamedTuple, Generic[Options]):
    """What a request brought. There is a report if it was a file."""

    batch: Batch
    options: Options
    report: Report | None = None


@dataclass(frozen=True)
class Intake(Generic[Options]):
    """How one route takes series: its options, which may come in the query, and its JSON body."""

    options: type[Options]
    body: type[SeriesBody]

    async def answer(
        self,
        request: Request,
        work: Callable[[Received[Options]], Result],
        *,
        timezone: str | None = None,
        quick: bool = True,
        otherwise: tuple[type[Parsed], Callable[[Parsed], Result]] | None = None,
    ) -> Result:
        """Read the series and do the work: on the event loop if both are small and `quick`, else in a thread.

        `otherwise` is the model of a JSON body without series, and the work to do on one.
        """
        service = service_of(request)
        options, reading = self._query(request)
        media_type = header(request.scope, b"content-type").partition(";")[0].strip().lower()
        if small := is_small(request.scope):
            head = await request.body()
        else:
            allow_body(request.scope, max(service.settings.max_file_bytes, service.settings.max_body_bytes))
            head = await anext(chunks := request.stream())
        if not head:
            raise InputError('The body is empty. Send JSON such as {"series": [[1, 2, 3]]}, Arrow, or a file.')

        def finish(received: Received[Options]) -> Result:
            _check_limits(received.batch, service)
            request.scope["n_series"] = len(received.batch)
            return work(received)

        if not _is_series_body(media_type, head):
            allow_body(request.scope, service.settings.max_file_bytes)
            reading = reading.model_copy(update={"timezone": reading.timezone or timezone})
            with service.room(), _scratch_file() as (file, path):
                await _spool(request, media_type, request.stream() if small else _rejoin(head, chunks), file)
                return await service.compute(
                    lambda: finish(_from_file(path, options, reading, service)), lane="reading"
                )

        def parse(raw: bytes) -> Result:
            if unused := reading.model_fields_set - {"unit", "timezone"}:
                raise InputError(f"The option {min(unused)} is for files of readings, and this body holds series.")
            if otherwise and media_type != ARROW and b'"series"' not in raw:
                body = validated(raw, otherwise[0])
                return otherwise[1](body.model_copy(update=dict(_merge(options, body))))
            zone = reading.timezone or timezone
            if media_type == ARROW:
                batch, chosen = parse_arrow(raw, zone, service.settings.max_body_bytes), options
            else:
                fields, batch = parse_json(raw, self.body, zone)
                chosen = _merge(options, fields)
            for name in reading.model_fields_set:
                _check_same(name, getattr(reading, name), getattr(batch, name) or getattr(reading, name))
            return finish(Received(replace(batch, unit=reading.unit) if reading.unit else batch, chosen))

        allow_body(request.scope, service.settings.max_body_bytes)
        if small:
            if quick and not (media_type == ARROW and packed_buffers_size([head])):
                return parse(head)
            return await run_in_threadpool(parse, head)
        with service.room() as hold:
            parts = [hold(chunk) async for chunk in _rejoin(head, chunks)]
            return await service.compute(lambda: parse(b"".join(parts)))

    @cached_property
    def _defaults(self) -> tuple[Options, ReadOptions]:
        return self.options(), ReadOptions()

    def _query(self, request: Request) -> tuple[Options, ReadOptions]:
        if not request.scope["query_string"]:
            return self._defaults
        query, own = request.query_params, self.options.model_fields
        given: dict[str, Any] = {name: query.getlist(name) if name in REPEATABLE else query[name] for name in query}
        try:
            options = self.options.model_validate({name: given[name] for name in given if name in own})
            return options, ReadOptions.model_validate({name: given[name] for name in given if name not in own})
        except ValidationError as error:
            raise InputError(f"In the query: {summarize(error.errors())}") from None


def _is_series_body(media_type: str, head: bytes) -> bool:
    """Tell series from files. JSON counts whatever its media type, since `curl -d` calls it a form."""
    if media_type == ARROW:
        return holds_series(head)
    opening = head[:1024].removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    return opening != b"[" if media_type == JSON else opening == b"{" and bool(BODY_LIST.search(head))


def _merge(options: Options, body: BaseModel) -> Options:
    given = {name: getattr(body, name) for name in body.model_fields_set if name in vars(options)}
    for name in given.keys() & options.model_fields_set:
        _check_same(name, getattr(options, name), given[name])
    return options.model_copy(update=given) if given else options


def _check_same(name: str, in_query: object, in_body: object) -> None:
    if in_query != in_body:
        raise InputError(f"{name} is in both the query and the body, with different values. Give it once.")


async def _rejoin(head: bytes, chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    yield head
    async for chunk in chunks:
        yield chunk


@contextmanager
def _scratch_file() -> Iterator[tuple[IO[bytes], Path]]:
    """Yield a temporary file and a path that opens it. On Linux it has no name, so no crash leaves readings behind."""
    nameless = sys.platform == "linux"
    with tempfile.TemporaryFile() if nameless else tempfile.NamedTemporaryFile() as file:
        yield file, Path(f"/proc/self/fd/{file.fileno()}" if nameless else file.name)


async def _spool(request: Request, media_type: str, chunks: AsyncGenerator[bytes, None], file: IO[bytes]) -> None:
    """Stream the body, or the one file in a multipart body, to disk."""
    try:
        if media_type == "multipart/form-data":
            form = await MultiPartParser(request.headers, chunks, max_files=1, max_fields=0).parse()
            for upload in form.values():
                if isinstance(upload, UploadFile):
                    await run_in_threadpool(shutil.copyfileobj, upload.file, file)
            await form.close()
        else:
            async for chunk in chunks:
                file.write(chunk)
        file.flush()
    except (MultiPartException, FormParserError):
        raise InputError("A multipart upload holds one file and nothing else. Options go in the query.") from None
    except OSError as error:
        raise StorageError(f"The upload could not be written to disk: {error.strerror}.") from None


def _from_file(path: Path, options: Options, reading: ReadOptions, service: Service) -> Received[Options]:
    batch, report = read_file(path, reading, max_bytes=service.settings.max_file_bytes)
    return Received(batch, options, report)


def _check_limits(batch: Batch, service: Service) -> None:
    most, longest = service.settings.max_series, service.settings.max_series_length
    if len(batch) > most:
        raise TooLargeError(f"There are {len(batch):,} series, and the limit is {most:,}. Send them in parts.")
    if batch.longest > longest:
        raise TooLargeError(
            f"{batch.name(int(batch.lengths.argmax()))} is longer than the limit of {longest:,} readings."
        )
