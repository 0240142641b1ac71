"""The words by which exports name their columns, units and gaps, in the languages of the larger markets."""

import re
import unicodedata
from collections.abc import Iterable

from wordmeter.frames import METER_WORDS
from wordmeter.reader.options import Unit

# A cell may be megabytes long, but its start says what it is.
MAX_NAME, MAX_CELL = 200, 60


def _any_of(words: str) -> re.Pattern[str]:
    """Match any of the words, whole. A star stands for more letters."""
    return re.compile(r"\b(?:{})\b".format("|".join(words.replace("*", r"\w*").split())))


ID = _any_of(METER_WORDS)
TIME = _any_of(
    "*time *timestamp *date tstp ts t dt utc epoch unix when day *datum zeit* *zeit tijd* fecha data giorno "
    "dia jour horodat* dato tid hour hours hr he hh hora ora heure uur stunde period* interval slot sp "
    "halfhour quarter godzina timme tunti"
)
HOUR = _any_of("hour hours hr he hora ora heure uur stunde godzina timme tunti")
START = _any_of("start* begin* from van von ab debut inicio desde inizio dalle fra fran od alku*")
END = _any_of(
    "end ends ending ended *(?:hour|interval|period)end(?:ing)? end(?:time|date|zeit|datum)* ende eind* he to until "
    "til till tot bis fin fine final fim hasta alle stop slut* loppu* koniec"
)
DATE_PARTS = {
    "year": _any_of("year jahr jaar annee ano anno"),
    "month": _any_of("month monat maand mois mes mese"),
    "day": _any_of("day tag dag jour dia giorno"),
    "hour": HOUR,
    "minute": _any_of("minute minuut minuto"),
}
VALUE = _any_of(
    "kwh wh mwh kw w mw watt* kilowatt* value* val reading* energ* consum* consommation usage use used load "
    "power demand volume quantity *verbrauch verbruik *wert waarde valeur valor valore import* export* "
    "generat* produc* elec* gas solar pv net offtake injection delivered received puissance leistung wirkleistung "
    "forbru[kg]* forbrukning* kulutus zuzycie spotreba"
)
NOT_THE_LOAD = _any_of("export* generat* produc* injection received gas solar pv")
"""Readings that come beside the load, and so must not outrank a column whose name we do not know."""
MONEY = _any_of("cost* price* charges rate eur gbp usd pence cents kosten *preis *pris prix precio prijs hinta cena")
_BESIDE = (
    "temp temperatur* humidity volt voltage frequency kvarh kvar varh reactive "
    "blind(?:arbeit|energie|leistung|strom|verbrauch)* *status qualit* flag*"
)
ABOUT_A_READING = _any_of(_BESIDE)
"""What is measured or noted along with a reading. It is no meter and no slot, whatever else its name says."""
NOT_VALUE = _any_of(
    f"{_BESIDE} current factor estimated code kennz* kennung "
    "year month day weekday week duration length minutes seconds unnamed row latitude longitude co2"
)
BESIDE_THE_READINGS, NO_READING = (ABOUT_A_READING, MONEY), (NOT_VALUE, MONEY)
LABEL = _any_of("label labels class target category group cluster fold split")
CHANNEL = _any_of(
    r"*type* register channel direction flow unit units uom \w+\sstate status* quality flag* tariff rate method* "
    "metodo description note* comment* source zone timezone tz block"
)
UNIT_COLUMN = _any_of(
    "unit units uom eenheid (?:ma(?:ß|ss)|mess|mengen)?einheit (?:matt|male)?enhe[td] unite unidad* unita"
)
IMPORT = _any_of(
    "import* offtake afname consum* consommation *bezug delivered levering soutirage prelievo prelevata pobor forbru*"
)
EXPORT = _any_of(
    "export* inject* *einspeisung received teruglevering generat* produc* produksjon immissione immessa feed oddanie"
)
TOTAL = _any_of("total totals totaal totale sum summe gesamt")
BOOKKEEPING = _any_of("revis* modif* creat* updat* insert* export* upload* receiv*")
COUNTER = _any_of("index idx step position pos")
UTC = _any_of("utc gmt")
POWER = _any_of("power puissance *leistung vermogen potencia potenza effekt teho moc vykon kva мощность *功率")
DEMAND, LOAD = _any_of("*demand demand[ae]"), _any_of("load")
ENERGY = _any_of("energ* consum* usage")
"""A demand and a load are powers to an engineer, but many files use the words for energy."""
PROFILE = _any_of("lastgang* *profil* curve courbe curva *werte")
RATING = _any_of("contra* souscrite impegnata anschluss* capacity rated installed max* peak limit")
"""The power of a connection, which says nothing of the readings' unit."""
CUMULATIVE = _any_of("cumul* accumulated kumul* zahlerstand meterstand*")
NULLS = frozenset(
    ["", "null", "none", "nil", "nan", "na", "n/a", "n.a.", "<na>", "missing", "-", "--", "?", "\\n",
     "#n/a", "#nv", "#n/d", "#n/b"]
)  # fmt: skip
_KILO, _MEGA, _WATT, _HOUR = r"(?:k|kilo|к)\s?", r"(?:m|mega|м)\s?", "(?:w|watts?|вт)", r"\s?(?:hs?|hrs?|hours?|ч|год)"
# The first that matches is the unit.
UNITS: dict[Unit, re.Pattern[str]] = {
    "kWh": _any_of(_KILO + _WATT + _HOUR + " kwu"),
    "MWh": _any_of(_MEGA + _WATT + _HOUR),
    "Wh": _any_of(_WATT + _HOUR),
    "kW": _any_of(_KILO + _WATT + " kwe"),
    "MW": _any_of(_MEGA + _WATT + " mwe"),
    "W": _any_of(_WATT),
}
# `mW` may be meant as milli or as mega, `万kW` is 10,000 of them, and a lone W may be "with", "in" or "West".
NO_UNIT = re.compile(
    r"(?<![A-Za-z])mW\w*|万 ?kWh?|\b[wW]/(?!h\b)"
    r"|(?:(?<= )(?<![Pp]ower )w(?= [^\W\d])|(?<=\d )W(?= [A-Z]))"
    r"(?! (?i:avg|average|mean|min|max|total|import|export)\b)"
)
# `kWh/h` and `kW (hr avg)` are powers.
PER_HOUR = re.compile(r"(?i)wh ?/ ?h\b|w ?[(\[]h(?:r|our)?\b")
PER_UNIT = re.compile(
    r"(?i)(?:[$€£¥¢円元]|\b(?:(?-i:p|c)|cts?|snt|[oöø]re|kr|eur|gbp|usd|dkk|nok|sek|chf|rp|pln|zł|czk|kč|k?g|k?g?co2e?))"
    r" ?(?:/|per) ?[km]wh"
)
MONTHS = {
    prefix: month
    for month, prefixes in enumerate(
        (
            "jan ene gen", "feb fev fév", "mar mär mrz mrt", "apr abr avr", "may mai mei mag", "jun juin giu",
            "jul juil lug", "aug ago aoû aou", "sep set", "oct okt ott out", "nov", "dec déc dez dic",
        ),
        start=1,
    )
    for prefix in prefixes.split()
}  # fmt: skip


def plain(name: str) -> str:
    """Return a name as lower-case words with no accents: `Zählerstand_kWh` gives `zahlerstand kwh`.

    A rate such as `p/kWh` gives `price`, so that it never passes for a unit.
    """
    letters = "".join(
        char for char in unicodedata.normalize("NFKD", name[:MAX_NAME]) if not unicodedata.combining(char)
    )
    priced = PER_UNIT.sub(" price ", letters)
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", re.sub(r"(?<!pea)kW(h?)", r" kw\1", priced))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", parted.lower()))


def says(words: re.Pattern[str] | tuple[re.Pattern[str], ...], name: str) -> bool:
    """Return whether a name holds one of the words, of one list or of several."""
    said = plain(name)
    return any(kind.search(said) for kind in (words if isinstance(words, tuple) else [words]))


def is_just(words: re.Pattern[str], name: str) -> bool:
    """Return whether a name is one of the words and no more."""
    return bool(words.fullmatch(plain(name)))


def names_value(name: str) -> bool:
    """Return whether a column's name says that it holds readings."""
    if says(MONEY, name):
        return False
    return bool(unit_in(name)) if says(NOT_VALUE, name) else says(VALUE, name) and not plain(name).endswith(" id")


def offset_in(name: str) -> int | None:
    """Return the seconds from UTC of a column named like `time_utc` or `Time (GMT-05:00)`."""
    if match := re.search(r"(?i)(?:utc|gmt) ?([-+])(\d\d?):?(\d\d)?", name[:MAX_NAME]):
        return (int(match[2]) * 60 + int(match[3] or 0)) * (60 if match[1] == "+" else -60)
    return 0 if says(UTC, name) else None


def unit_in(text: str) -> Unit | None:
    """Return the unit that a text names."""
    said = plain(PER_HOUR.sub("W", NO_UNIT.sub(" ", text[:MAX_NAME])))
    return next((unit for unit, words in UNITS.items() if words.search(said)), None)


def units_in(texts: Iterable[str]) -> set[Unit]:
    """Return the units that any of the texts name."""
    return {unit for text in texts if (unit := unit_in(text))}
