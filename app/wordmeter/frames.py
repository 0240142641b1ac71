"""What the index of a pandas frame says about its rows."""

import re
from datetime import date
from typing import Any

ONLY_METER = "meter"
"""The name of the meter in a file with no id column."""
DATE = r"(\d{4}-\d\d-\d\d)(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?$"
METER_WORDS = (
    "id ids lclid meterid dataid uuid meter metre mpan mprn nmi ean cups pod pdl prm icp esiid esi "
    "gsrn malo zahlpunkt* zahler zahlernummer messlokation compteur contador contatore identifi* serial "
    "customer client consumer account household house home site building premise* device sensor series user "
    "anlage kunde haushalt klant"
)
"""What a column of meters is called. A star stands for more letters."""


def index_names_rows(frame: Any) -> bool:
    """Whether a pandas index says what its rows are. One of whole numbers with no name only counts them."""
    return bool(any(frame.index.names) or frame.index.dtype.kind != "i")


def index_tags(frame: Any, groups: Any = None) -> dict[str, list[str]]:
    """Return a pandas index as `ids` like the reader's, and its meters as `groups` where the ids do not tell them.

    The caller's `groups` are taken for the meters of an index that has only dates.
    """
    if not (hasattr(frame, "iloc") and index_names_rows(frame) and len(frame)):
        return {}
    levels = _levels(frame)
    dates = [list(map(_as_in_id, level)) for level in levels if _is_date(level[0])]
    others = sorted((level for level in levels if not _is_date(level[0])), key=_meter_likeness, reverse=True)
    names = [list(map(str, level)) for level in others]
    if not names:
        has_groups = groups is not None and len(groups) == len(frame)
        ids = _joined(list(map(str, groups)) if has_groups else [ONLY_METER] * len(frame), *dates)
        return {"ids": ids} if len(set(ids)) == len(ids) else {}
    if not dates and not frame.index.is_unique:
        return {"groups": names[0]}
    # A day that comes twice keeps its id, by which a collection counts it once.
    if len(set(ids := _joined(names[0], *dates))) == len(frame.index.unique()):
        return {"ids": ids}
    return {"ids": _joined(*names, *dates), "groups": names[0]}


def has_a_row_per_reading(frame: Any) -> bool:
    """Whether a frame's rows are single readings, to judge by its one column or the times of day in its index."""
    levels = _levels(frame) if hasattr(frame, "iloc") and len(frame) else []
    return len(frame.columns) == 1 or any(
        ":" in _as_in_id(key) for level in levels if _is_date(level[0]) for key in level.unique()
    )


def without_periods(frame: Any) -> Any:
    """Return a pandas frame with each period as its start. Arrow would make it a bare number."""
    frame = frame.astype({name: "datetime64[us]" for name, kind in frame.dtypes.items() if _is_period(kind)})
    if any(_is_period(level.dtype) for level in getattr(frame.index, "levels", [frame.index])):
        return frame.set_index([level.to_timestamp() if _is_period(level.dtype) else level for level in _levels(frame)])
    return frame


def _levels(frame: Any) -> list[Any]:
    return [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]


def _meter_likeness(level: Any) -> tuple[bool, int]:
    """Rank a level by its name, and then by how many keys it has. Whole numbers may only count each meter's days."""
    words = set(re.findall("[a-z]+", str(level.name).lower()))
    is_named = not words.isdisjoint(METER_WORDS.replace("*", "").split())
    return is_named, level.nunique() if is_named or level.dtype.kind not in "iu" else 0


def _joined(*parts: list[str]) -> list[str]:
    return list(map("/".join, zip(*parts, strict=True)))


def _is_period(kind: Any) -> bool:
    return str(kind).startswith("period")


def _is_date(key: object) -> bool:
    return isinstance(key, date) or bool(re.match(DATE, str(key)))


def _as_in_id(day: object) -> str:
    return re.sub(r"( 00:00:00)?([+-]\d\d:\d\d)?$", "", str(day))
