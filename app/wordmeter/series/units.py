"""The units of energy and power that can be converted into each other."""

ENERGY_UNITS = {"Wh": 1.0, "kWh": 1e3, "MWh": 1e6}
POWER_UNITS = {"W": 1.0, "kW": 1e3, "MW": 1e6}
SECONDS_PER_HOUR = 3600

# Megawatts are left out, since `mW` is something else.
_SPELLINGS = {unit.lower(): unit for unit in ("Wh", "kWh", "W", "kW")}


def spelled(unit: str) -> str:
    """Return a known unit in its usual letter case, and any other as it is."""
    return _SPELLINGS.get(unit.strip().lower(), unit)
