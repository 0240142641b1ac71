"""What a series' id says. The reader names a meter's day `<meter>/<date>`."""

import pyarrow as pa
import pyarrow.compute as pc

ONLY_METER = "meter"
"""The name of the meter in a file with no id column."""
DATE_IN_ID = r"/(\d{4}-\d\d-\d\d)(?:[T ][\d:.]+)?$"


def without_meter(table: pa.Table, meter: str) -> pa.Table:
    """Drop the series that have the meter as their group, as their id, or in their id before a date."""
    if "group" in table.column_names:
        table = table.filter(pc.field("group").is_null() | (pc.field("group") != meter))
    if "id" in table.column_names:
        owners = pc.replace_substring_regex(pc.field("id"), DATE_IN_ID, "")
        table = table.filter(pc.field("id").is_null() | ((pc.field("id") != meter) & (owners != meter)))
    return table
