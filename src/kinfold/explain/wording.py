"""How values are written for people."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from kinfold.arrays import Array

BLANK = "–"
DAY = 86_400
_EPOCH = datetime(1970, 1, 1)


def number(value: float, spread: float = 0.0) -> str:
    """Write three digits of the value, or of the column's spread if finer (51.507 among latitudes)."""
    if not math.isfinite(value):
        return BLANK
    if value == 0:
        return "0"
    finest = min(abs(value), spread) if spread > 0 else abs(value)
    decimals = max(0, 2 - math.floor(math.log10(finest)))
    if not 1e-5 <= abs(value) < 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{min(decimals, 12)}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def exact(value: float, usual: Array) -> str:
    """Write every digit of a threshold on a column whose quantiles are `usual`."""
    return f"{value:.15g}" if are_years(usual) else f"{value:,.15g}"


def cells(values: Sequence[float], usual: Array) -> list[str]:
    """Write cells of one column: whole as people type them, but without the long tails that computers add."""
    largest, spread = float(abs(usual).max()), float(usual[-1] - usual[0])
    digits = 6 + (max(0, math.floor(math.log10(largest / spread))) if spread > 0 else 0)
    comma = "" if are_years(usual) else ","
    return [
        f"{value:{comma}.{digits if abs(value) < 1e4 else 15}g}" if math.isfinite(value) else BLANK
        for value in (round(value, 2) if abs(value) >= 1e4 and digits < 8 else value for value in values)
    ]


def measure(value: float, usual: Array, is_date: bool) -> str:
    """Write a summary of a column whose quantiles are `usual`."""
    spread = float(usual[-1] - usual[0])
    if is_date:
        return moment(value, with_time=spread < 7 * DAY and bool((usual % DAY).any()))
    text = number(value, spread)
    return text.replace(",", "") if are_years(usual) else text


def moment(seconds: float, with_time: bool) -> str:
    if not math.isfinite(seconds):
        return BLANK
    when = _EPOCH + timedelta(seconds=float(seconds))
    return when.isoformat(" ", "minutes") if with_time else when.date().isoformat()


def percent(share: float) -> str:
    """Write a share, never rounding "a few" to none or "nearly all" to all."""
    if not math.isfinite(share):
        return BLANK
    if 1e-9 < share < 0.0095:
        return "<0.1%" if share < 0.001 else f"{share:.1%}"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{abs(share):.0%}"


def shorten(text: str, limit: int) -> str:
    """Put text on one line and cut its middle: long names often differ only at the end."""
    text = " ".join(text.split())
    if len(text) <= limit:
        return text
    head, tail = text[: limit - limit // 3], text[-(limit // 3) - 1 :]
    # Cut between words, unless that would lose most of either end.
    end, start = head.rfind(" "), tail.find(" ")
    head = head[: end if end > len(head) / 2 else -1]
    return f"{head}…{tail[start + 1 if 0 <= start < len(tail) - 3 else 1 :]}"


def listing(items: Sequence[str], limit: int = 6) -> str:
    """Write "a, b and c"."""
    shown = [*items[: limit - 1], f"{len(items) - limit + 1} more"] if len(items) > limit else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def are_years(usual: Array) -> bool:
    return bool(usual[0] >= 1800 and usual[-1] <= 2100)
