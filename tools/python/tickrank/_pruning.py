"""Which parts of Parquet files cannot hold the rows of --symbols, --start and --end.

The engine still checks every row, so whatever is in doubt is read."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from ._library import role_of

DAY_NS = 86_400_000_000_000
EPOCH = date(1970, 1, 1)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{8}$")
# For a time with no zone, and a trading day that starts at another hour.
MARGIN_DAYS = 2

Bounds = Callable[[str], tuple[Any, Any] | None]
"""A column's least and greatest value in some rows, if they are known: text, or days since 1970."""


def _day_of(value: Any) -> int | None:
    if not isinstance(value, str):
        return value
    try:
        # fromisoformat would also take an epoch time, such as 1710120100, for a date.
        return (date.fromisoformat(value[:10]) - EPOCH).days if ISO_DATE.match(value) else None
    except ValueError:
        return None


class Pruner:
    def __init__(self, reading: Mapping[str, str]) -> None:
        self.symbols = {name.strip() for name in reading.get("symbols", "").split(",")} - {""}
        self.first_day = int(reading.get("start", -(1 << 63))) // DAY_NS - MARGIN_DAYS
        self.last_day = int(reading.get("end", 1 << 63)) // DAY_NS + MARGIN_DAYS
        # Other options may give a column any role.
        pairs = [pair.partition("=") for pair in reading.get("columns", "").split(",") if pair]
        self.chosen = {role.strip(): column for role, _, column in pairs}
        is_plain = "format" not in reading and all(equals for _, equals, _ in pairs)
        self.is_used = is_plain and not reading.keys().isdisjoint(("symbols", "start", "end"))

    def skips_partition(self, keys: Mapping[str, str]) -> bool:
        """Without opening its files."""
        name = keys.get("symbol")
        is_sure = self.is_used and name is not None and not self.chosen
        return is_sure and not self._may_have_symbols((name, name))

    def _columns(self, schema: pa.Schema, *roles: str) -> list[str]:
        """All that the engine could take for those roles."""
        chosen = [self.chosen[role] for role in roles if role in self.chosen]
        usable = [field.name for field in schema if not pa.types.is_time(field.type)]
        is_foreign = bool(self.chosen.keys() - set(map(role_of, self.chosen)) - {"price"})
        return [] if is_foreign else chosen or [it for it in usable if role_of(it) in roles]

    def _may_have_symbols(self, bounds: tuple[Any, Any] | None) -> bool:
        # The engine trims names, reads ="01" as 01, and joins a suffix on with a dot.
        if not self.symbols or not bounds or not isinstance(bounds[0], str):
            return True
        least, most = bounds
        if not least[:1].isalnum() or least[0] < "=" <= most[:1]:
            return True
        names = (part for name in self.symbols for part in (name, name.rpartition(".")[0]) if part)
        return any(least.rstrip() <= name <= most for name in names)

    def _may_have_times(self, bounds: tuple[Any, Any] | None) -> bool:
        first, last = map(_day_of, bounds or (None, None))
        return first is None or last is None or (first <= self.last_day and last >= self.first_day)

    def needs(self, schema: pa.Schema, bounds: Bounds) -> bool:
        tests = {("symbol",): self._may_have_symbols, ("time", "date"): self._may_have_times}
        for roles, may_have in tests.items() if self.is_used else ():
            columns = self._columns(schema, *roles)
            if columns and not any(may_have(bounds(column)) for column in columns):
                return False
        return True
