"""What the docs explorer shows for routes that read their own bodies, and the names in paths."""

from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import BaseModel, Field

from wordmeter.api.arrow import ARROW
from wordmeter.api.bodies import Strict
from wordmeter.api.intake import JSON, Intake
from wordmeter.demo import DEMO, DEMO_CLASSIFIER, DEMO_COLLECTION
from wordmeter.reader.options import ReadOptions
from wordmeter.synthetic import FIRST_DAY, example_day

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
ALIAS = r"[A-Za-z][A-Za-z0-9_.-]{0,63}"
NUMBER = r"[0-9]{1,15}"
REF = rf"^{NAME}(@({ALIAS}|{NUMBER}))?$"
REF_HELP = "`name`, which means `name@default`, or `name@3`, `name@latest` or `name@alias`."
NAME_HELP = "The model's name: up to 64 letters, digits, dots, dashes and underscores."
MAX_PAGE = 10_000


def example(value: object) -> dict[str, Any]:
    """Return a parameter's example, which works against `wordmeter serve --demo`."""
    return {"demo": {"summary": "The synthetic demo", "value": value}}


Id = Annotated[str, Path(pattern=f"^{NAME}$")]
Name = Annotated[str, Path(pattern=f"^{NAME}$", description=NAME_HELP, openapi_examples=example(DEMO))]
DemoId = Annotated[str, Path(pattern=f"^{NAME}$", openapi_examples=example(DEMO))]
CollectionId = Annotated[str, Path(pattern=f"^{NAME}$", openapi_examples=example(DEMO_COLLECTION))]
Ref = Annotated[str, Path(pattern=REF, description=REF_HELP, openapi_examples=example(DEMO))]
ClassifierRef = Annotated[str, Path(pattern=REF, description=REF_HELP, openapi_examples=example(DEMO_CLASSIFIER))]


class Paging(Strict):
    """A place in a list."""

    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 100
    cursor: Annotated[str, Field(pattern=f"^{NAME}$")] | None = None
    """The `next` of the page before."""


class NumberedPaging(Paging):
    """A place in a list whose cursors are numbers."""

    cursor: Annotated[str, Field(pattern=f"^{NUMBER}$")] | None = None
    """The `next` of the page before."""


Paged = Annotated[Paging, Query()]
NumberPaged = Annotated[NumberedPaging, Query()]

BINARY = {"schema": {"type": "string", "format": "binary"}}
ONE_DAY_AS_CSV = "meter,time,kwh\n" + "".join(
    f"home-1,{FIRST_DAY} {slot // 2:02}:{slot % 2 * 30:02},{kwh}\n" for slot, kwh in enumerate(example_day())
)
ALSO_ARROW: dict[int | str, dict[str, Any]] = {200: {"content": {ARROW: BINARY}}}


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
