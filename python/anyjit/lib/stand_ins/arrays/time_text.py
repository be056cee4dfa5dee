"""`str` of a `datetime64` or a `timedelta64`."""

import numpy as np

from anyjit.lib.stand_ins.arrays.times import NAT, converted
from anyjit.lib.table import at_compile_time

_UNITS = ("Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as", "generic")
_NAMES = (
    *("years", "months", "weeks", "days", "hours", "minutes"),
    *(f"{prefix}seconds" for prefix in ("", "milli", "micro", "nano", "pico", "femto", "atto")),
    "generic time units",
)
_YEARS, _MONTHS, _WEEKS, _DAYS, _HOURS, _MINUTES, _SECONDS = range(7)


@at_compile_time
def _unit_of(codec):
    unit, multiple = np.datetime_data(codec.original())
    return _UNITS.index(unit), multiple


def time_as_text(count, codec):
    unit, multiple = _unit_of(codec)
    if count == NAT:
        return "NaT"
    if codec.kind == "m":
        return str(count * multiple) + " " + _NAMES[unit]
    return "NaT" if _UNITS[unit] == "generic" else _iso_text(count * multiple, unit)


def _iso_text(count, unit):
    if unit == _YEARS:
        return format(count + 1970, "04d")
    if unit == _MONTHS:
        return _month_text(count)
    if unit <= _DAYS:
        return _day_text(count * 7 if unit == _WEEKS else count)
    if unit == _HOURS:
        return _hour_text(count)
    if unit == _MINUTES:
        return _hour_text(count // 60) + ":" + format(count % 60, "02d")
    digits = 3 * (unit - _SECONDS)
    seconds, fraction = divmod(count, 10**digits)
    text = _iso_text(seconds // 60, _MINUTES) + ":" + format(seconds % 60, "02d")
    return text + "." + str(fraction).zfill(digits) if digits else text


def _month_text(months):
    return format(months // 12 + 1970, "04d") + "-" + format(months % 12 + 1, "02d")


def _day_text(days):
    months = converted(days, ("to months",))
    return _month_text(months) + "-" + format(days - converted(months, ("to days",)) + 1, "02d")


def _hour_text(hours):
    return _day_text(hours // 24) + "T" + format(hours % 24, "02d")
