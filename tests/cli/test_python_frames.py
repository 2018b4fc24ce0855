"""The rarer types that a frame's columns have."""

import dataclasses
import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import tickrank as tr
from live_market import generate

pytestmark = pytest.mark.filterwarnings("ignore:jumps")

NAMES = ["AB", "AB", "CDE", "CDE"]
DAYS = [datetime.date(2024, 1, 2), datetime.date(2024, 1, 3)] * 2
CLOSES = [1.0, 2.0, 10.0, 40.0]


def changes(symbols, closes=CLOSES):
    table = pa.table({"date": DAYS, "symbol": symbols, "close": closes})
    result = tr.run(table, {"d": "delta(close, 1)"})
    return {row["symbol"]: row["d"] for row in result.to_pylist()}


@pytest.mark.parametrize(
    "symbols",
    [
        *(
            pa.array(NAMES).cast(kind)
            for kind in (pa.binary(), pa.large_binary(), pa.binary_view())
        ),
        pa.array(NAMES).cast(pa.binary()).dictionary_encode(),
        pa.array([name.encode().ljust(4, b"\0") for name in NAMES], pa.binary(4)),
        pc.run_end_encode(NAMES),
        pa.ExtensionArray.from_storage(pa.json_(), pa.array(NAMES)),
    ],
    ids=lambda symbols: str(symbols.type),
)
def test_symbols_stay_apart_in_any_layout(symbols):
    assert changes(symbols) == {"AB": 1, "CDE": 30}


def test_prices_in_any_layout():
    halves = pa.array(np.array(CLOSES, np.float16))
    for closes in (pc.run_end_encode(CLOSES), halves, pa.array(CLOSES).cast(pa.decimal256(50, 2))):
        assert changes(NAMES, closes) == {"AB": 1, "CDE": 30}


def test_lists_are_no_symbols():
    with pytest.raises(tr.UsageError, match="'symbol' holds list"):
        changes([[name] for name in NAMES])


def ticks(name, *clocks):
    return pd.DataFrame(
        {"date": pd.Timestamp("2024-01-02"), name: pd.to_timedelta(clocks), "price": [1.0, 2.0]}
    )


@pytest.mark.parametrize("name", ["time", "Timestamp"])
def test_a_duration_beside_a_date_is_its_time_of_day(name):
    result = tr.run(ticks(name, "09:30:00", "15:00:00.25"), {"x": "close"})
    assert list(result.time) == [
        pd.Timestamp(f"2024-01-02 {it}") for it in ("09:30", "15:00:00.25")
    ]


def test_a_duration_of_days_is_refused():
    with pytest.raises(tr.Error, match="no time of day"):
        tr.run(ticks("time", "09:30:00", "25:00:00"), {"x": "close"})


@pytest.mark.parametrize("zone", ["UTC+8", "gmt-3:30", "+0530", "-5", "Z", "utc"])
def test_every_form_of_offset_gives_back_the_same_times(zone):
    times = pd.to_datetime(["2024-01-02 09:30", "2024-01-02 23:45"])
    result = tr.run(pd.DataFrame({"time": times, "price": [1.0, 2.0]}), {"x": "close"}, tz=zone)
    assert list(result.time) == list(times)


@pytest.mark.parametrize("pattern", [None, "[A-Z.]+.*"])
@pytest.mark.parametrize("extension", [".snappy.parquet", ".parquet.gzip", ".PQT"])
def test_a_parquet_files_symbol_has_no_extension(tmp_path, extension, pattern):
    pd.DataFrame({"date": DAYS[:2], "close": CLOSES[:2]}).to_parquet(tmp_path / f"BRK.B{extension}")
    result = tr.run(tmp_path, {"x": "close"}, symbol_pattern=pattern)
    assert result["symbol"].to_pylist() == ["BRK.B"] * 2


def test_doubles_are_read_as_their_text_is(tmp_path):
    random = np.random.default_rng(3)
    scales = np.sort(random.integers(0, 15, 3000))
    closes = np.array(
        [round(random.normal() * 10.0 ** random.integers(-2, 13), int(it)) for it in scales]
    )
    closes[::7] = closes[::7].round()
    closes[5::90] = [np.nan, 999999999999.0, 1e12, -1e300, 1e-13, 0.1 + 0.2] * 5 + [np.nan] * 4
    frame = pd.DataFrame(
        {"time": np.arange(3000).astype("M8[s]"), "symbol": np.arange(3000) // 3, "close": closes}
    )
    frame.to_csv(tmp_path / "text.csv", index=False)
    with pytest.warns(tr.InputWarning, match="no price"):
        got, expected = (
            tr.run(it, {"s": "sum(close,3)"}, frame="pandas")
            for it in (frame, tmp_path / "text.csv")
        )
    assert np.array_equal(got.close, frame.close.dropna())
    assert np.array_equal(got.s, expected.s, equal_nan=True)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow"])
def test_long_results_keep_short_and_long_names(kind):
    names = ["A", "twelve bytes", "thirteen byte", "Ω" * 100]
    times = np.arange(80_000).astype("M8[s]")
    frame = pl.DataFrame({"time": times.astype("M8[ms]"), "symbol": names * 20_000, "price": 1.5})
    for data in (frame, frame.to_pandas()):
        rows = pa.table(tr.run(data, {"d": "delta(close,1)"}, frame=kind))
        assert rows["symbol"].to_pylist() == names * 20_000
        assert rows["d"].null_count == 4


def test_pandas_results_can_be_changed():
    rows = tr.run(pd.DataFrame({"date": DAYS, "symbol": NAMES, "close": CLOSES}), {"x": "close"})
    rows.loc[0] = [pd.Timestamp("2020-01-01"), "Z", 7.0, 8.0]
    assert list(rows.x) == [8, 10, 2, 40]


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [1, 2, 3], [1, 2], [0]])
def test_wide_results_are_the_pivot_of_long_ones(rows):
    frame = pd.DataFrame({"date": DAYS, "symbol": NAMES, "close": CLOSES}).iloc[rows]
    formulas = {"open": "delta(close,1)", "r": "rank(close)"}
    long = tr.run(frame, formulas)
    for wide, values in [(True, ["open", "r"]), ("r", "r"), ("close", "close")]:
        expected = long.pivot(index="time", columns="symbol", values=values)
        pd.testing.assert_frame_equal(tr.run(frame, formulas, wide=wide), expected)
        expected = tr.run(frame, formulas, frame="polars").pivot(
            "symbol", index="time", values=values, sort_columns=True
        )
        assert tr.run(frame, formulas, wide=wide, frame="polars").equals(expected)


def test_a_frame_of_many_symbols_comes_back_as_it_was():
    cells = np.random.default_rng(1).uniform(1, 1.4, (150, 100))
    cells[::7, ::3] = np.nan
    days = pd.date_range("2024-01-01", periods=150, name="time")
    frame = pd.DataFrame(cells, days, pd.Index([f"S{it:03}" for it in range(100)], name="symbol"))
    for data in (frame, frame.reset_index(), pd.DataFrame(cells, days, frame.columns, copy=False)):
        with pytest.warns(tr.InputWarning, match="no price"):
            rows = tr.run(data, {"x": "close"}, wide=True)
        pd.testing.assert_frame_equal(rows, frame, check_exact=True, check_freq=False)


def test_what_cannot_be_wide_is_refused(tmp_path):
    with pytest.raises(tr.UsageError, match="several ticks"):
        tr.run(ticks("time", "09:30:00", "09:30:00"), {"x": "close"}, wide=True)
    frame = ticks("time", "09:30:00", "09:30:01")
    with pytest.raises(tr.UsageError, match="one of .*'x'"):
        tr.run(frame, {"x": "close"}, wide="y")
    with pytest.raises(tr.UsageError, match="not both"):
        tr.run(frame, wide=True, db=tmp_path / "out.db")
    assert tr.run(frame, {"x": "close"}, wide=True, keep="x > 9").shape == (0, 0)


def test_views_are_computed_late_and_outlive_their_database(tmp_path):
    path = generate(tmp_path, "--symbols", 5, "--rows", 500, "--bar", "1d")
    options = {"score": "ret(close,5)", "top": 2, "frame": "pandas"}
    db = tmp_path / "out.db"
    stored = tr.backtest(path, db=db, name="a b", **options)
    tr.backtest(path, db=db, name="a b", replace=True, **{**options, "top": 1})
    db.unlink()
    assert "equity" not in vars(stored)
    expected = pickle.loads(pickle.dumps(tr.backtest(path, **options)))
    assert len(expected.holdings) > 0
    for view in dataclasses.fields(stored):
        if view.name != "devices":
            pd.testing.assert_frame_equal(getattr(stored, view.name), getattr(expected, view.name))


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_symbols_may_be_a_series(series):
    table = pa.table({"date": DAYS, "symbol": NAMES, "close": CLOSES})
    assert tr.run(table, symbols=series(["CDE"]))["close"].to_pylist() == CLOSES[2:]


def test_an_exchanges_zone_gives_back_the_same_times():
    frame = pd.DataFrame({"time": [pd.Timestamp("2024-03-12 09:30")], "close": [1.0]})
    options = {"calendar": "XNYS", "bar": "1m", "device": "scalar"}
    engine = tr.Engine({"x": "close"}, **options)
    engine.push(frame)
    for rows in (tr.run(frame, **options), tr.Market(frame, **options).run(), engine.finish()):
        assert list(rows.time) == list(frame.time)
