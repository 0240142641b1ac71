"""The options of the reader: the same in a query, on the command line and in Python."""

import re
from datetime import timedelta
from functools import cache
from typing import Annotated, Any, Literal, get_args
from zoneinfo import available_timezones

from pydantic import BeforeValidator, ConfigDict, Field, field_validator
from pydantic_core import PydanticCustomError

from wordmeter.schema import Strict

Kind = Literal["energy", "power", "cumulative"]
Stamp = Literal["start", "end"]
Unit = Literal["kWh", "Wh", "MWh", "kW", "W", "MW"]

# Megawatts are left out, since `mW` is something else.
SPELLINGS = {word.lower(): word for words in (Kind, Stamp, Unit) for word in get_args(words) if word[0] != "M"}

WHOLE = "all"
"""The period that makes one series of all a meter's readings."""
SPANS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
LONGEST_SPAN = 366 * SPANS["day"]
DURATION = re.compile(r"(?:pt?)?(\d{1,9}(?:\.\d+)?)? ?([a-z]*?)s?")


def seconds_in(duration: str) -> int:
    """Return the seconds in `30min`, `1h`, `week`, `PT15M` or `1800`, and 0 in anything else."""
    if not (match := DURATION.fullmatch(duration.strip().lower())) or not any(match.groups()):
        return 0
    count, name = float(match[1] or 1), match[2] or "second"
    seconds = next((count * length for span, length in SPANS.items() if span.startswith(name)), 0.0)
    return int(seconds) if seconds.is_integer() and not duration.lower().endswith("ms") else 0


def spoken(seconds: int) -> str:
    """Return a duration as an option would give it."""
    for suffix, length in (("d", SPANS["day"]), ("h", SPANS["hour"]), ("min", SPANS["minute"])):
        if seconds % length == 0:
            return f"{seconds // length}{suffix}"
    return f"{seconds}s"


def _as_list(given: Any) -> Any:
    return [] if given is None else [given] if isinstance(given, str | int | float) else given


Several = Annotated[list[str], BeforeValidator(_as_list)]


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones() - {"localtime"}}


def _invalid(message: str) -> PydanticCustomError:
    return PydanticCustomError("read_option", message)


class ReadOptions(Strict):
    """How to read a file. An ordinary file needs none of these."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id_column: Several = Field(default_factory=list)
    """The column that names the meter or series. Repeat it to join several. `header` makes each column a meter."""
    meter_name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """What to call the meter, in a file with no id column."""
    time_column: Several = Field(default_factory=list)
    """The column with the time. Repeat it to join a date and a time."""
    value_column: Several = Field(default_factory=list)
    """The column with the readings. Repeat it to add several."""
    keep: Several = Field(default_factory=list)
    """COLUMN=VALUE: read only those rows. Repeat it for more values or more columns."""
    label_column: str | None = None
    """The column with each series' class."""
    group_column: str | None = None
    """The column with what validation must not split. The meter, by default."""
    timezone: str | None = None
    """The zone of local days, such as Europe/London. By default, the clock as written."""
    dayfirst: bool | None = None
    """Whether 01/02/2024 is in February. Needed only where the dates do not settle it."""
    stamp: Stamp | None = None
    """Whether a time is the start or the end of its interval."""
    kind: Kind | None = None
    """Whether a value is an interval's energy, its mean power, or a register that counts up."""
    unit: Unit | None = None
    """The unit of the file's values, if the file does not name it."""
    step: str | None = None
    """The length of a slot, such as 30min. By default, the readings' own."""
    period: str | None = None
    """The length of a series, such as 7d, or `all` for one series per meter. A day, by default."""
    missing: Several = Field(default_factory=list)
    """A further word or number that means no reading. It may be repeated."""

    @field_validator("keep")
    @classmethod
    def _pairs(cls, rules: list[str]) -> list[str]:
        if any("=" not in rule for rule in rules):
            raise _invalid("Write it as COLUMN=VALUE")
        return rules

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone.lower() not in _zones():
            raise _invalid("No such time zone. Give a name such as Europe/London or UTC")
        return zone and _zones()[zone.lower()]

    @field_validator("stamp", "kind", "unit", mode="before")
    @classmethod
    def _any_case(cls, word: Any) -> Any:
        return SPELLINGS.get(word.lower(), word) if isinstance(word, str) else word

    @field_validator("step", "period", mode="before")
    @classmethod
    def _duration(cls, given: Any) -> Any:
        if given in (None, WHOLE):
            return given
        seconds = seconds_in(str(given.total_seconds() if isinstance(given, timedelta) else given))
        if not 0 < seconds <= LONGEST_SPAN:
            raise _invalid("Give a length from a second to a year, such as 15min, 1h or 7d")
        return spoken(seconds)

    @field_validator("step")
    @classmethod
    def _fits_a_day(cls, step: str | None) -> str | None:
        if step is not None and (step == WHOLE or SPANS["day"] % seconds_in(step)):
            raise _invalid("A day must hold a whole number of steps")
        return step
