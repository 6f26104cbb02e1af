"""OpenF1's query strings, traps included: a forgiving parser would hide a client's mistakes."""

import calendar
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl

Value = bool | float | datetime | str

# In the order that the API looks for them.
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_ALWAYS_TEXT = ("gmt_offset", "team_colour")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)\s*", re.ASCII)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(rf"{_DAY.pattern}(T\d\d:\d\d|[T ]\d\d:\d\d:\d\d(\.\d+)?)(Z|[+-]\d\d:?\d\d)?")
_ZONE_THAT_LOST_ITS_PLUS = re.compile(r"(T[\d:.]+) (\d\d:\d\d)$")
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


@dataclass(frozen=True)
class Condition:
    operator: str
    value: Value


# A field passes when all the conditions of any one alternative hold. Fields are ANDed.
Alternatives = tuple[tuple[Condition, ...], ...]
Filters = Mapping[str, Alternatives]


def parse_filters(query: str, latest: Mapping[str, int]) -> Filters:
    """`latest` gives each key's meaning of that word. Raises ValueError without an operator."""
    conditions: dict[str, list[Condition]] = defaultdict(list)
    for name, value in parse_qsl(query, keep_blank_values=True):
        pair = f"{name}={value}" if value else name
        symbol = next((symbol for symbol in OPERATORS if symbol in pair), None)
        if symbol is None:
            raise ValueError("a filter has no operator")
        field, _, text = pair.partition(symbol)
        if text == "latest" and field in latest:
            text = str(latest[field])
        conditions[field] += _conditions(field, symbol, text)
    return {field: _alternatives(found) for field, found in sorted(conditions.items())}


def parse_time(text: str) -> datetime | None:
    """A time without a zone is UTC."""
    if not _TIME.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _conditions(field: str, symbol: str, text: str) -> list[Condition]:
    if field in _ALWAYS_TEXT:
        return [Condition(symbol, text)]
    if _DAY.fullmatch(text) and (midnight := parse_time(f"{text}T00:00")):
        first = Condition(symbol, midnight)
        last = replace(first, value=midnight + timedelta(days=1, microseconds=-1))
        if symbol == "=":
            return [replace(first, operator=">="), replace(last, operator="<=")]
        return [last if symbol in (">", "<=") else first]
    return [Condition(symbol, _guess(text))]


def _guess(text: str) -> Value:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NUMBER.fullmatch(text):
        return float(text)
    if month := _MONTHS.get(text.lower()):  # so the driver MAR cannot be asked for by name
        return datetime(1970, month, 1, tzinfo=UTC)
    return parse_time(_ZONE_THAT_LOST_ITS_PLUS.sub(r"\1+\2", text)) or text


def _alternatives(conditions: list[Condition]) -> Alternatives:
    """Bounds pair up into ranges. Whatever is left, an inverted range too, is ORed."""
    unpaired = list(conditions)
    ranges: list[tuple[Condition, ...]] = []
    for lower in (condition for condition in conditions if ">" in condition.operator):
        upper = next((other for other in unpaired if _closes(lower, other)), None)
        if upper:
            ranges.append((lower, upper))
            unpaired.remove(lower)
            unpaired.remove(upper)
    return (*ranges, *((condition,) for condition in unpaired))


def _closes(lower: Condition, upper: Condition) -> bool:
    comparable = "<" in upper.operator and type(lower.value) is type(upper.value)
    return comparable and OPERATORS["<="](lower.value, upper.value)
