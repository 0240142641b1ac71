"""The words by which exports name their columns, units and gaps, in the languages of the larger markets."""

import re
import unicodedata

from wordmeter.reader.options import Unit


def _any_of(words: str) -> re.Pattern[str]:
    """Match any of the words, whole. A star stands for more letters."""
    return re.compile(r"\b(?:{})\b".format("|".join(words.replace("*", r"\w*").split())))


ID = _any_of(
    "id ids lclid meterid dataid uuid meter metre mpan mprn nmi ean cups pod pdl prm icp esiid esi "
    "gsrn malo zahlpunkt* zahler zahlernummer messlokation compteur contador contatore identifi* serial "
    "customer client consumer account household house home site building premise* device sensor series user "
    "anlage kunde haushalt klant"
)
TIME = _any_of(
    "*time *timestamp *date tstp ts t dt utc epoch unix when day *datum zeit* *zeit tijd* fecha data giorno "
    "dia jour horodat* dato tid hour hours hr he hh hora ora heure uur stunde period* interval slot sp "
    "halfhour quarter godzina timme tunti"
)
HOUR = _any_of("hour hours hr he hora ora heure uur stunde godzina timme tunti")
START = _any_of("start* begin* from van von ab debut inicio desde inizio dalle fra")
END = _any_of("end ends ending ended endtime enddate ende he to until till tot bis fin fine hasta alle")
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
    "generat* produc* elec* gas solar pv net offtake injection delivered received puissance leistung"
)
MONEY = _any_of("cost* price* charges rate eur gbp usd pence cents kosten preis prix precio")
NOT_VALUE = _any_of(
    "temp temperature humidity "
    "volt voltage current frequency factor kvarh kvar varh reactive status quality flag* estimated code "
    "year month day weekday week duration length minutes seconds unnamed row latitude longitude co2"
)
LABEL = _any_of("label labels class target category group cluster fold split")
CHANNEL = _any_of(
    "*type* register channel direction flow unit units uom status* quality flag* tariff rate method* metodo "
    "description note* comment* source zone timezone tz block"
)
UNIT_COLUMN = _any_of("unit units uom eenheid einheit unite unidad unita")
IMPORT = _any_of("import* offtake afname consum* consommation *bezug delivered levering soutirage prelievo prelevata")
EXPORT = _any_of("export* inject* *einspeisung received teruglevering generat* produc* immissione immessa feed")
TOTAL = _any_of("total totals totaal totale sum summe gesamt")
BOOKKEEPING = _any_of("revis* modif* creat* updat* insert* export* upload* receiv*")
COUNTER = _any_of("index idx step position pos")
UTC = _any_of("utc gmt")
POWER = _any_of("power puissance leistung vermogen potencia potenza effekt мощность")
CUMULATIVE = _any_of("cumul* accumulated kumul* zahlerstand meterstand*")
NULLS = frozenset(
    ["", "null", "none", "nil", "nan", "na", "n/a", "n.a.", "#n/a", "<na>", "missing", "-", "--", "?", "\\n"]
)
UNITS: dict[Unit, re.Pattern[str]] = {
    "kWh": _any_of(r"k\s?w\s?h kilo\s?watt\s?hours? квт\s?ч"),
    "MWh": _any_of(r"m\s?w\s?h mega\s?watt\s?hours?"),
    "Wh": _any_of(r"w\s?h watt\s?hours?"),
    "kW": _any_of(r"k\s?w kilo\s?watts? квт"),
    "MW": _any_of(r"m\s?w mega\s?watts?"),
    "W": _any_of("w watts?"),
}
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
    """Return a name as lower-case words with no accents: `Zählerstand_kWh` gives `zahlerstand kwh`."""
    letters = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", re.sub(r"(?<!pea)kW(h?)", r" kw\1", letters))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", parted.lower()))


def says(words: re.Pattern[str], name: str) -> bool:
    """Return whether a name holds one of the words."""
    return bool(words.search(plain(name[:200])))


def offset_in(name: str) -> int | None:
    """Return the seconds from UTC of a column named like `time_utc` or `Time (GMT-05:00)`."""
    if match := re.search(r"(?i)(?:utc|gmt) ?([-+])(\d\d?):?(\d\d)?", name[:200]):
        return (int(match[2]) * 60 + int(match[3] or 0)) * (60 if match[1] == "+" else -60)
    return 0 if says(UTC, name) else None


def unit_in(text: str) -> Unit | None:
    """Return the unit that a text names. `mW` is none of them: it may be meant as milli or as mega."""
    if re.search(r"(?<![A-Za-z])mW", text[:200]):
        return None
    said = plain(text[:200])
    return next((unit for unit, words in UNITS.items() if words.search(said)), None)
