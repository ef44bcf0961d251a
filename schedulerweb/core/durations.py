"""Lengths of time, as people write and read them."""

import re
from datetime import timedelta
from functools import lru_cache

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,6})?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


@lru_cache(maxsize=256)
def parse_duration(text: str) -> timedelta:
    text = text.strip().lower()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,6})?", text):
        return timedelta(seconds=float(text))
    if clock := re.fullmatch(r"([0-9]{1,4}):([0-5][0-9]):([0-5][0-9])", text):
        return timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=int(clock[3]))
    if re.fullmatch(f"(?:{_PART}){{1,4}}", text):
        seconds = sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_PART, text))
        return timedelta(seconds=min(seconds, 1e10))
    raise ValueError(f"'{text}' is not a length of time. Write one such as 90s, 15m, 2h30m or 01:30:00.")


@lru_cache(maxsize=256)
def write_duration(duration: timedelta) -> str:
    """Exactly, in the form that `parse_duration` reads."""
    minutes, seconds = divmod(duration.seconds, 60)
    amounts = (duration.days, *divmod(minutes, 60), f"{seconds}.{duration.microseconds:06}".rstrip("0").rstrip("."))
    return (
        "".join(f"{amount}{unit}" for amount, unit in zip(amounts, _UNITS, strict=True) if str(amount) != "0") or "0s"
    )


def roughly(duration: timedelta) -> str:
    """To two units at most: 40 ms, 3.2 s, 4 min 10 s, 2 h 5 min."""
    seconds = max(duration.total_seconds(), 0)
    if seconds < 1:
        return f"{int(seconds * 1000)} ms"
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    amounts = [(duration.days, "d"), (duration.seconds // 3600, "h"), (duration.seconds // 60 % 60, "min")]
    amounts.append((duration.seconds % 60, "s"))
    first = next(index for index, (amount, _) in enumerate(amounts) if amount)
    return " ".join(f"{amount} {unit}" for amount, unit in amounts[first : first + 2] if amount)
