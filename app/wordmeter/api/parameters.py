"""Names in paths, and places in lists."""

from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import Field

from wordmeter.demo import DEMO, DEMO_CLASSIFIER, DEMO_COLLECTION
from wordmeter.schema import Strict

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
ALIAS = r"[A-Za-z][A-Za-z0-9_.-]{0,63}"
NUMBER = r"[0-9]{1,15}"
REF = rf"^{NAME}(@({ALIAS}|{NUMBER}))?$"
REF_HELP = "`name`, which means `name@default`, or `name@3`, `name@latest` or `name@alias`."
NAME_HELP = "The model's name: up to 64 letters, digits, dots, dashes and underscores."
IN_WORDS = {
    f"^{NAME}$": "Use up to 64 letters, digits, dots, dashes and underscores, with a letter or digit first",
    f"^{ALIAS}$": "Use up to 64 letters, digits, dots, dashes and underscores, with a letter first",
    REF: "Name a model as `name`, `name@3` or `name@alias`, in letters, digits, dots, dashes and underscores",
}
"""What an error says in place of each pattern."""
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
