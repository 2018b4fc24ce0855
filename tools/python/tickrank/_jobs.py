"""run, backtest and factor."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._cluster import spread_sweep
from ._errors import UsageError, warn
from ._frames import Frame, FrameKind, to_data
from ._library import library
from ._native import Call
from ._options import BacktestOptions, FactorOptions, Formulas, RunOptions, Settings, to_settings
from ._results import Shape, Views
from ._wide import widen

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class Backtest(Views):
    """A frame for each view of a backtest. `sets` is the main one: a row per parameter set."""

    sets: Frame = field(repr=False)
    summary: Frame
    equity: Frame = field(repr=False)
    benchmark: Frame = field(repr=False)
    holdings: Frame = field(repr=False)
    trades: Frame = field(repr=False)
    folds: Frame = field(repr=False)
    walk_forward: Frame = field(repr=False)
    devices: tuple[str, ...]
    """The device that did each shard."""
    returns: Frame = field(repr=False)
    risk: Frame = field(repr=False)
    drawdowns: Frame = field(repr=False)
    rolling: Frame = field(repr=False)
    months: Frame = field(repr=False)
    years: Frame = field(repr=False)
    round_trips: Frame = field(repr=False)
    exposure: Frame = field(repr=False)
    legs: Frame = field(repr=False)
    attribution: Frame = field(repr=False)
    group_attribution: Frame = field(repr=False)
    trip_summary: Frame = field(repr=False)
    trip_distribution: Frame = field(repr=False)
    candles: Frame = field(repr=False)


@dataclass(frozen=True, eq=False)
class Factor(Views):
    """A frame for each view of a factor report. `horizons` is the main one."""

    horizons: Frame
    ic: Frame = field(repr=False)
    quantiles: Frame = field(repr=False)
    returns: Frame = field(repr=False)
    devices: tuple[str, ...]
    league: Frame = field(repr=False)
    correlations: Frame = field(repr=False)
    years: Frame = field(repr=False)
    groups: Frame = field(repr=False)


def study_title(function: str, settings: Settings) -> str:
    shown = [f"{name.replace('-', '_')}={value!r}" for name, value in settings]
    return f"tickrank.{function}({', '.join(shown)})"


def run_study(
    command: str,
    data: Any,
    settings: Settings,
    frame: FrameKind | None,
    client: Client | None = None,
    shards: int | None = None,
) -> tuple[Call, Shape, list[str]]:
    """Here or on a cluster. Gives what a result with views is made of."""
    source = to_data(data, settings)
    shape = Shape.of(source, frame, dict(settings).get("tz"))
    title = study_title(command, source.inputs + settings)
    if client is not None:
        call, notes, devices = spread_sweep(client, shards, source, settings, title, command)
    elif shards is not None:
        raise UsageError("shards needs a client")
    else:
        call = Call(source.inputs + settings, source.table)
        call.study(command, title)
        notes, devices = call.notes, [call.device]
    warn(notes, depth=1)
    return call, shape, devices


def run(
    data: Any,
    formulas: Formulas | None = None,
    *,
    frame: FrameKind | None = None,
    wide: bool | str = False,
    **options: Unpack[RunOptions],
) -> Frame:
    """Computes formulas, as `tickrank run` does, whose options are keywords here.

    `data` is a path, some paths, or a pandas, Polars or Arrow table, long or wide. The result has
    a row for each time and symbol, in the kind of frame that was given or that `frame` names.
    With `wide` it has a row for each time and a column for each symbol, of every formula or of the
    one that is named. With `db` the rows are stored instead, and the result is None.
    """
    settings = to_settings(formulas, options, RunOptions)
    source = to_data(data, settings)
    shape = Shape.of(source, frame, dict(settings).get("tz"))
    return results_of_run(Call(source.inputs + settings, source.table), shape, wide, options)


def results_of_run(call: Call, shape: Shape, wide: bool | str, options: RunOptions) -> Frame:
    if wide and options.get("db") is not None:
        raise UsageError("give wide or db, not both")
    if wide:
        call.set_form("numbers", None, keeps_nans=True, only=wide if isinstance(wide, str) else "")
    else:
        shape.ask_of(call)
    call.run_long(library.py_run)
    warn(call.notes, depth=1)
    table = call.take()
    if table is None:
        return None
    return widen(table, call.take(of_names=True), wide, shape) if wide else shape.frame(table)


def backtest(
    data: Any,
    formulas: Formulas | None = None,
    *,
    frame: FrameKind | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **options: Unpack[BacktestOptions],
) -> Backtest:
    """Trades on `score`, `signal` or `weight` for each set of `param`, as `tickrank backtest` does.

    With a dask.distributed `client`, the grid runs on its workers in `shards` parts.
    """
    settings = to_settings(formulas, options, BacktestOptions)
    return Backtest._of(*run_study("backtest", data, settings, frame, client, shards))


def factor(
    data: Any,
    formulas: Formulas | None = None,
    *,
    frame: FrameKind | None = None,
    **options: Unpack[FactorOptions],
) -> Factor:
    """Measures how well `score` ranks the returns that follow it, as `tickrank factor` does."""
    settings = to_settings(formulas, options, FactorOptions)
    return Factor._of(*run_study("factor", data, settings, frame))
