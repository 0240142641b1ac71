"""What the docs explorer shows for routes that read their own bodies."""

from typing import Any

from fastapi import Response
from pydantic import BaseModel

from wordmeter.api.intake.arrow import ARROW
from wordmeter.api.intake.receiving import JSON, Intake
from wordmeter.api.parameters import example
from wordmeter.reader.options import ReadOptions
from wordmeter.synthetic import FIRST_DAY, example_day

BINARY = {"schema": {"type": "string", "format": "binary"}}
ONE_DAY_AS_CSV = "meter,time,kwh\n" + "".join(
    f"home-1,{FIRST_DAY} {slot // 2:02}:{slot % 2 * 30:02},{kwh}\n" for slot, kwh in enumerate(example_day())
)
ALSO_ARROW: dict[int | str, dict[str, Any]] = {200: {"content": {ARROW: BINARY}}}


def gives(*media_types: str) -> dict[str, Any]:
    """Return the settings of a route that answers with a file."""
    return {"response_class": Response, "responses": {200: {"content": dict.fromkeys(media_types, BINARY)}}}


def takes(intake: Intake[Any], body: dict[str, Any]) -> dict[str, Any]:
    """Return the OpenAPI description of a route's series, with an example of its JSON body."""
    upload = {"schema": {"type": "object", "properties": {"file": BINARY["schema"]}, "required": ["file"]}}
    # The explorer gives each reading a line, so any other field would lie out of sight below them.
    series_last = dict(sorted(body.items(), key=lambda field: field[0] == "series"))
    content = {
        JSON: {"schema": intake.body.model_json_schema(), "examples": example(series_last)},
        "multipart/form-data": upload,
        "text/csv": {"schema": {"type": "string"}, "examples": example(ONE_DAY_AS_CSV)},
        "application/octet-stream": BINARY,
        ARROW: BINARY,
    }
    parameters = _in_query(intake.options) + _in_query(ReadOptions, "For files. ")
    return {"requestBody": {"required": True, "content": content}, "parameters": parameters}


def _in_query(options: type[BaseModel], prefix: str = "") -> list[dict[str, Any]]:
    parameters = []
    for name, schema in options.model_json_schema()["properties"].items():
        # The explorer would send a default along, and it would then clash with the same field in the body.
        default = schema.pop("default", None)
        text = (
            prefix + schema.pop("description", "") + ("" if default is None else f" Default: {str(default).lower()}.")
        )
        parameters.append(
            {"name": name, "in": "query", "description": text, "schema": schema.get("anyOf", [schema])[0]}
        )
    return parameters
