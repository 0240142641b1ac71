"""What the reader says about a file: how it was read, and what was missing, merged or left out."""

from typing import Literal

from pydantic import Field

from wordmeter.reader.options import Kind, Stamp, Unit
from wordmeter.schema import Described

Format = Literal["csv", "ts", "json", "ndjson", "parquet", "arrow"]
Layout = Literal["long", "days", "meters", "series"]


class Report(Described):
    """How a file was read. A field is null where it does not apply."""

    format: Format = "csv"
    """`csv` stands for text with any separator."""
    gzipped: bool = False
    layout: Layout = "series"
    """What a row holds: one reading (`long`), one of each meter (`meters`), a meter's day (`days`), or a series."""
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    """The line with the column names, counted from 1."""
    id_columns: list[str] = Field(default_factory=list)
    time_columns: list[str] = Field(default_factory=list)
    value_columns: list[str] = Field(default_factory=list)
    """Of a wide table, only the first and the last."""
    ignored_columns: list[str] = Field(default_factory=list)
    """The first few that were not read."""
    label_column: str | None = None
    group_column: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    stamp: Stamp | None = None
    kind: Kind | None = None
    file_unit: Unit | None = None
    """The unit of the values in the file."""
    unit: str | None = None
    """The unit of the series."""
    step: int | None = None
    """The seconds in a slot. Null where the series are bare or keep their timestamps."""
    period: int | None = None
    """The seconds in a series."""

    rows: int = 0
    """The rows below the header."""
    meters: int | None = None
    series: int = 0
    missing_readings: int = 0
    """Cells that are empty or say that there is no reading."""
    missing_slots: int = 0
    """Gaps in the series, whatever their cause."""
    duplicates: int = 0
    """Readings that repeat another, and count once."""
    repeated_slots: int = 0
    """Slots that hold the mean of two readings, as when the clocks go back."""
    register_faults: int = 0
    """Slots lost where a register fell or leapt."""
    rows_filtered: int = 0
    """Rows that `keep` left out."""
    rows_skipped: int = 0
    """Rows that are not readings: empty ones, banners, totals, and any without a time or a meter."""
    readings_left_out: int = 0
    """Readings that fit no slot: they lie between two, or span several."""
    series_left_out: int = 0
    """Series with no reading, or with no label where the others have one."""
    meters_left_out: int = 0
    """Meters with no usable reading."""
    notes: list[str] = Field(default_factory=list)
    """What was concluded from the file and is worth a look."""
