"""Durations, sizes and counts as people write them."""

import math
import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {
    "": 1,
    "b": 1,
    "k": 1000,
    "kb": 1000,
    "kib": 1024,
    "m": 10**6,
    "mb": 10**6,
    "mib": 1 << 20,
}
_CENTURY = 36500 * 86400
_HUGE = 10**15
_AMOUNT = r"(\d+(?:\.\d+)?) ?([a-z]*) ?"


def seconds(value: object) -> float:
    """Parse a duration such as `90s`, `1h30m` or `3d` into seconds. A bare number is seconds."""
    text = str(value).strip().lower()
    parts = re.findall(_AMOUNT, text) if re.fullmatch(f"(?>{_AMOUNT})+", text) else []
    if not parts or any((unit or "s") not in _SECONDS for _, unit in parts):
        raise ValueError(f"{value!r} is not a duration such as 90s, 30m, 12h or 3d")
    return float(min(sum(float(n) * _SECONDS[unit or "s"] for n, unit in parts), _CENTURY))


def size(value: object) -> int:
    """Parse an amount such as `96000`, `96KB` or `2M`."""
    found = re.fullmatch(_AMOUNT, str(value).strip().lower())
    if not found or found[2] not in _BYTES:
        raise ValueError(f"{value!r} is not an amount such as 96000 or 96k")
    return int(min(float(found[1]) * _BYTES[found[2]], _HUGE))


def count(value: object) -> float:
    """Parse a whole number, or `all` as infinity."""
    text = str(value).strip().lower()
    if text != "all" and not text.isdecimal():
        raise ValueError(f"{value!r} is not a whole number or 'all'")
    return math.inf if text == "all" or float(text) > _HUGE else int(text)
