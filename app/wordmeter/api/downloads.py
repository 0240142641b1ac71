"""Tables as files to download."""

import io
from typing import Literal

import polars as pl
from fastapi import Response

from wordmeter.api.explorer import gives
from wordmeter.output.spreadsheet import write_csv
from wordmeter.schema import Strict

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
TABLES = gives(*MEDIA_TYPES.values())


class Formatted(Strict):
    """The kind of file."""

    format: Literal["csv", "parquet"] = "csv"


def download(table: pl.DataFrame, name: str, options: Formatted) -> Response:
    """Return a table as a file."""
    file = io.BytesIO()
    if options.format == "csv":
        write_csv(text := io.TextIOWrapper(file, "utf-8", newline=""), table.to_dict())
        text.detach()
    else:
        table.write_parquet(file)
    headers = {"Content-Disposition": f'attachment; filename="{name}.{options.format}"'}
    return Response(file.getbuffer(), headers=headers, media_type=MEDIA_TYPES[options.format])
