"""What the index of a pandas frame says about its rows."""

import re
from datetime import date
from typing import Any

ONLY_METER = "meter"
"""The name of the meter in a file with no id column."""
DATE = r"(\d{4}-\d\d-\d\d)(?:[T ][\d:.]+)?$"


def index_names_rows(frame: Any) -> bool:
    """Whether a pandas index says what its rows are. One of whole numbers with no name only counts them."""
    return bool(any(frame.index.names) or frame.index.dtype.kind != "i")


def index_tags(frame: Any) -> dict[str, list[str]]:
    """Return a pandas index as `ids`, with any date last, or as `groups` if its names repeat."""
    if not (hasattr(frame, "iloc") and index_names_rows(frame) and len(frame)):
        return {}
    levels = [list(frame.index.get_level_values(level)) for level in range(frame.index.nlevels)]
    names = [list(map(str, level)) for level in levels if not _is_date(level[0])]
    if not frame.index.is_unique:
        return {"groups": names[0]} if names else {}
    dates = [list(map(_as_in_id, level)) for level in levels if _is_date(level[0])]
    return {"ids": list(map("/".join, zip(*(names or [[ONLY_METER] * len(frame)]), *dates, strict=True)))}


def _is_date(key: object) -> bool:
    return isinstance(key, date) or bool(re.match(DATE, str(key)))


def _as_in_id(day: object) -> str:
    return re.sub(r"( 00:00:00)?([+-]\d\d:\d\d)?$", "", str(day))
