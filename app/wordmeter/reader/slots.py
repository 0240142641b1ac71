"""Headers that name the times of a wide table: `00:30`, `00:00-00:15`, `1 PM`, `0-1`, `0.5`, `h1` or whole dates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from wordmeter.reader.dates import DAY, HOUR, HOUR_RANGE, MINUTE, looks_dated
from wordmeter.reader.vocabulary import MAX_CELL, MAX_NAME
from wordmeter.series.timeline import clock_time

CLOCK_NAME = re.compile(
    r"\D*?(\d\d?)(?:[:h_](\d\d)(?::00)?|(?= ?[ap]\.?m\b)) ?(?:([ap])\.?m\.?)?"
    r"(?P<until>.*?\d\d?(?:[:h]\d\d| ?[ap]\.?m\b))?"
)
NUMBERED = re.compile(r"(\D*)(\d{1,6}(?:[.,]\d+)?)(\D*)")
# Fewer numbered columns than this are more likely tariffs or phases than the hours of a day.
MIN_NUMBERED_SLOTS = 20
MIN_CLOCK_SLOTS = 2


def slot_columns(names: Sequence[str]) -> dict[str, str] | None:
    """Return the columns that are times, each with the text that completes a row's date."""
    dated = {name: name for name in names if looks_dated(name)}
    if len(dated) >= MIN_CLOCK_SLOTS:
        return dated
    clocks = {name: match for name in names if (match := CLOCK_NAME.match(name[:MAX_CELL].lower()))}
    if len(clocks) >= MIN_CLOCK_SLOTS and (slots := _clock_slots(clocks)):
        return slots
    hours = {name: name for name in names if HOUR_RANGE.fullmatch(name)}
    if len(hours) >= MIN_NUMBERED_SLOTS:
        return hours
    numbers = numbered_columns(names)
    if len(numbers) < MIN_NUMBERED_SLOTS:
        return None
    *earlier, last = (name for name in names if name in numbers)
    # As with clock times, a zero that comes last ends the day.
    if numbers[last] == 0 and earlier == list(numbers)[1:]:
        first, final = numbers[earlier[0]], numbers[earlier[-1]]
        numbers[last] = 2400.0 if final >= 2300 else final + first
    if all(number.is_integer() for number in numbers.values()):
        return {name: str(int(number)) for name, number in numbers.items()}
    # A spreadsheet holds a time as a share of the day.
    minutes = (DAY if max(numbers.values()) <= 1 else HOUR) // MINUTE
    return {name: clock_time(round(number * minutes) * MINUTE) for name, number in numbers.items()}


def numbered_columns(names: Sequence[str]) -> dict[str, float]:
    """Return the largest family of columns whose names differ only in a number, with those numbers."""
    families: defaultdict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for name in names:
        if (match := NUMBERED.fullmatch(name[:MAX_NAME])) and match[1] != "unnamed ":
            families[match[1].lower(), match[3].lower()][name] = float(match[2].replace(",", "."))
    family = max(families.values(), key=len, default={})
    # `t-2` comes before `t-1`, so only names that count up are put in order.
    counts_back = any(re.search(r"-\d|lag", name) for name in family)
    return family if counts_back else dict(sorted(family.items(), key=lambda column: column[1]))


def _clock_slots(clocks: dict[str, re.Match[str]]) -> dict[str, str] | None:
    times = [_seconds(match) for match in clocks.values()]
    if max(times) > DAY:
        return None
    # A midnight that follows the evening ends the day.
    if times[-1] == 0 and all(0 < earlier < later for earlier, later in pairwise(times[:-1])):
        times[-1] = DAY
    texts = zip(clocks.items(), times, strict=True)
    return {name: clock_time(time) + (" to 0" if match["until"] else "") for (name, match), time in texts}


def _seconds(match: re.Match[str]) -> int:
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1])
    return hour * HOUR + int(match[2] or 0) * MINUTE
