"""Data that is read once, for any number of calls."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from ctypes import c_size_t
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import pyarrow as pa

from ._errors import Note, UsageError, warn
from ._frames import Frame, FrameKind, to_data
from ._jobs import Backtest, Factor, results_of_run, study_title
from ._library import library
from ._native import Call, Settings
from ._options import (
    BacktestOptions,
    ComputingOptions,
    FactorOptions,
    Formulas,
    ReadingOptions,
    RunOptions,
    SearchOptions,
    to_settings,
)
from ._results import Shape
from ._search import Search, check_shard

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MarketOptions(ComputingOptions, ReadingOptions, total=False):
    fields: Iterable[str] | str


# The views that a brief study leaves empty.
LARGE_VIEWS = {
    "factor": {"_ic", "_returns"},
    "backtest": {
        *("_holdings", "_trades", "_round_trips", "_exposure", "_legs", "_candles", "_rolling"),
        *("_attribution", "_group_attribution", "_trip_summary", "_trip_distribution"),
    },
}

# As schema/backtest.sql has them: a view is the positions in which its first column is not 0.
OF_POSITIONS = {
    "_holdings": ["weight", "price"],
    "_trades": ["weight_change", "value", "price", "cost", "forced"],
}


class _Reading(Call):
    """The call that made a market, and owns it."""

    def __init__(self, settings: Settings, table: Any) -> None:
        super().__init__(settings, table)
        self.run_long(library.py_market_read)
        self._lent.clear()


class _OnMarket(Call):
    def __init__(
        self,
        reading: _Reading,
        settings: Settings,
        is_brief: bool = False,
        gives_positions: bool = False,
        only_set: int = 0,
    ) -> None:
        super().__init__(settings)
        library.py_market_use(self, reading, is_brief, gives_positions, only_set)
        self._reading: _Reading | None = reading
        self._told = reading.notes

    def run(self, function: Any, *arguments: object) -> Any:
        """The market lives until the work has ended, even in the background after Ctrl-C."""
        try:
            return super().run(function, *arguments)
        finally:
            self._reading = None

    @property
    def notes(self) -> list[Note]:
        return [note for note in super().notes if note not in self._told]


@dataclass
class _BriefStudy:
    """Has the small views. It does the study again when a large one is first used."""

    reading: _Reading
    command: str
    settings: Settings
    brief: Call

    def _best_set(self) -> int:
        """The only set of a sweep that the large views need, or 0 if they may need others."""
        given = {name for name, _ in self.settings}
        if "param" not in given or given & {"holdings", "walk-forward"}:
            return 0
        return int(self.brief.view("_summary")["set_id"].drop_null()[0].as_py())

    @cached_property
    def full(self) -> Call:
        call = _OnMarket(self.reading, self.settings, only_set=self._best_set())
        call.study(self.command, "")
        return call

    @cached_property
    def positions(self) -> pa.Table:
        call = _OnMarket(
            self.reading,
            self.settings,
            is_brief=True,
            gives_positions=True,
            only_set=self._best_set(),
        )
        call.study(self.command, "", keeps_views=False)
        return call.take()

    def _of_positions(self, names: list[str]) -> pa.Table:
        import pyarrow.compute

        rows = self.positions.select(["set_id", "time", "symbol", *names])
        types = [
            it.with_type(pa.int64()) if it.name in ("set_id", "forced") else it
            for it in rows.schema
        ]
        return rows.filter(pyarrow.compute.not_equal(rows[names[0]], 0)).cast(pa.schema(types))

    def view(self, suffix: str) -> pa.Table:
        enters = any(name in ("entry", "short-entry") for name, _ in self.settings)
        if (
            suffix in OF_POSITIONS
            and not enters
            and (rows := self._of_positions(OF_POSITIONS[suffix]))
        ):
            return rows
        return (self.full if suffix in LARGE_VIEWS[self.command] else self.brief).view(suffix)


def _can_repeat(settings: Settings) -> bool:
    """Whether a study touches nothing but its market, so that it would give the same again."""
    return not any(
        name in ("db", "report", "join", "groups") or (name == "benchmark" and os.path.exists(text))
        for name, text in settings
    )


class Market:
    """Bars that are read once and stay on a device, for `run`, `factor`, `backtest` and `search`.

    Options of reading, bars and the device are given here, and are then fixed. `formulas`, `join`,
    `groups` and `where` that are given here hold for every call, which may add its own. Calls take
    the keywords of the plain functions, and give the same results.
    """

    def __init__(
        self,
        data: Any,
        formulas: Formulas | None = None,
        *,
        frame: FrameKind | None = None,
        **options: Unpack[MarketOptions],
    ) -> None:
        settings = to_settings(formulas, options, MarketOptions)
        source = to_data(data, settings)
        self._shape = Shape.of(source, frame, dict(settings).get("tz"))
        self._is_of_frame = source.table is not None
        self._settings = [(name, str(text)) for name, text in source.inputs + settings]
        reading = _Reading(source.inputs + settings, source.table)
        self._reading: _Reading | None = reading
        size = (c_size_t * 3)()
        library.py_market_size(reading, size)
        self.bar_count: int = size[0]
        self.time_count: int = size[1]
        self.symbol_count: int = size[2]
        self.device: str = reading.device
        warn(reading.notes)

    def run(
        self,
        formulas: Formulas | None = None,
        *,
        frame: FrameKind | None = None,
        wide: bool | str = False,
        **options: Unpack[RunOptions],
    ) -> Frame:
        """Computes formulas, as `tickrank.run` does."""
        call = _OnMarket(self._open(), to_settings(formulas, options, RunOptions))
        return results_of_run(call, self._shape.as_kind(frame), wide, options)

    def backtest(
        self,
        formulas: Formulas | None = None,
        *,
        frame: FrameKind | None = None,
        **options: Unpack[BacktestOptions],
    ) -> Backtest:
        """Trades a strategy, or sweeps its parameters, as `tickrank.backtest` does."""
        shape = self._shape.as_kind(frame)
        study = self._study("backtest", formulas, options, BacktestOptions)
        return Backtest._of(study, shape, [self.device])

    def factor(
        self,
        formulas: Formulas | None = None,
        *,
        frame: FrameKind | None = None,
        **options: Unpack[FactorOptions],
    ) -> Factor:
        """Measures how well scores rank the returns that follow, as `tickrank.factor` does."""
        shape = self._shape.as_kind(frame)
        study = self._study("factor", formulas, options, FactorOptions)
        return Factor._of(study, shape, [self.device])

    def search(
        self,
        formulas: Formulas | None = None,
        *,
        frame: FrameKind | None = None,
        **options: Unpack[SearchOptions],
    ) -> Search:
        """Evolves formulas that predict returns, as `tickrank.search` does."""
        check_shard(options, self._is_of_frame)
        shape = self._shape.as_kind(frame)
        study = self._study("search", formulas, options, SearchOptions)
        return Search._of(study, shape, [self.device])

    def close(self) -> None:
        """Frees its memory, once no result that may still need it is left."""
        self._reading = None

    def __enter__(self) -> Market:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        size = f"{self.bar_count:,} bars, {self.symbol_count:,} symbols, {self.time_count:,} times"
        return f"<Market of {size}, {'on ' + self.device if self._reading else 'closed'}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Market stays on its device; make one in each process")

    def _open(self) -> _Reading:
        if self._reading is None:
            raise UsageError("the market is closed")
        return self._reading

    def _study(
        self, command: str, formulas: Formulas | None, options: Mapping[str, Any], known: type
    ) -> Any:
        reading, settings = self._open(), to_settings(formulas, options, known)
        is_brief = command in LARGE_VIEWS and _can_repeat(settings)
        call = _OnMarket(reading, settings, is_brief)
        call.study(command, study_title(command, self._settings + settings))
        warn(call.notes, depth=1)
        return _BriefStudy(reading, command, settings, call) if is_brief else call
