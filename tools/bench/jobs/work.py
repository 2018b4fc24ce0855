"""The formulas of the whole-process benchmarks, as data that each tool spells in its own way."""

from typing import NamedTuple


class Window(NamedTuple):
    function: str
    field: str
    length: int


AVERAGES = {"fast": Window("sma", "close", 13), "slow": Window("sma", "close", 50)}

# With the rank of the averages' ratio, these are twenty.
NINETEEN = {
    **AVERAGES,
    **{f"mean{n}": Window("sma", "close", n) for n in (5, 20, 100, 200)},
    **{f"traded{n}": Window("sum", "volume", n) for n in (10, 30)},
    **{f"spread{n}": Window("stddev", "close", n) for n in (10, 20, 60)},
    **{f"top{n}": Window("ts_max", "high", n) for n in (20, 60)},
    **{f"bottom{n}": Window("ts_min", "low", n) for n in (20, 60)},
    **{f"change{n}": Window("ret", "close", n) for n in (1, 5, 20, 60)},
}

WORKS = {"averages": AVERAGES, "twenty": NINETEEN}
