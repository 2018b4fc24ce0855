"""--dialect alpha101 against KunQuant, and the example files."""

import numpy as np
import pandas as pd
import pytest
from formula_runs import assert_near, compute, make_bars, save
from harness import ROOT, run_csv, tickrank
from KunQuant import ops
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, ConstantOp, Input, Output
from KunQuant.predefined import Alpha101 as k
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function

EXAMPLES = ROOT / "docs" / "examples"
SYMBOLS, LENGTH, WARM_UP = 16, 160, 60

# Each takes KunQuant's inputs. `amount` stands for the field with ties.
KUNQUANT = {
    "returns": lambda d: d.returns,
    "Rank(coarse)": lambda d: k.rank(d.amount),
    "scale(returns)": lambda d: k.scale(d.returns),
    "ADV20": lambda d: k.sma(d.volume, 20),
    "STDDEV(close, 10.9)": lambda d: k.stddev(d.close, 10),
    "correlation(open, volume, 6.2)": lambda d: k.correlation(d.open, d.volume, 6),
    "covariance(high, low, 5)": lambda d: k.covariance(d.high, d.low, 5),
    "decay_linear(close, 7.89)": lambda d: k.decay_linear(d.close, 7),
    "Ts_Rank(coarse, 9)": lambda d: k.ts_rank(d.amount, 9),
    "Ts_ArgMax(coarse, 7)": lambda d: k.ts_argmax(d.amount, 7),
    "Ts_ArgMin(coarse, 7)": lambda d: k.ts_argmin(d.amount, 7),
    "min(low, 5) + max(high, 4.5)": lambda d: k.ts_min(d.low, 5) + k.ts_max(d.high, 4),
    "min(open, close) * max(coarse, 0)": lambda d: (
        ops.Min(d.open, d.close) * ops.Max(d.amount, ConstantOp(0))
    ),
    "sum(delta(close, 2.7), 3.3)": lambda d: k.ts_sum(k.delta(d.close, 2), 3),
    "product(delay(rank(open), 2), 3)": lambda d: ops.WindowedProduct(
        k.delay(k.rank(d.open), 2), 3
    ),
    "SignedPower(returns, 2)": lambda d: k.sign(d.returns) * d.returns * d.returns,
    "((adv60 < volume) || (close < open)) ? (-1 * Sign(coarse)) : Log(volume)": lambda d: (
        ops.Select(
            ops.Or(k.sma(d.volume, 60) < d.volume, d.close < d.open),
            k.sign(d.amount) * -1,
            ops.Log(d.volume),
        )
    ),
    "-1 * rank(delta(close, 3)) * Ts_Rank(volume / adv20, 12)": lambda d: (
        k.rank(k.delta(d.close, 3)) * k.ts_rank(d.volume / k.sma(d.volume, 20), 12) * -1
    ),
}


def kunquant_results(bars):
    fields = ["open", "close", "high", "low", "volume", "coarse"]
    builder = Builder()
    with builder:
        inputs = k.AllData(*map(Input, fields))
        for number, peer in enumerate(KUNQUANT.values()):
            Output(peer(inputs), f"f{number}")
    config = KunCompilerConfig(dtype="double", input_layout="TS", output_layout="TS")
    library = cfake.compileit(
        [("peer", Function(builder.ops), config)], "peer", cfake.CppCompilerConfig(opt_level=0)
    )
    matrices = {field: bars[field].to_numpy().reshape(LENGTH, SYMBOLS).copy() for field in fields}
    executor = KunRunner.createSingleThreadExecutor()
    results = KunRunner.runGraph(executor, library.getModule("peer"), matrices, 0, LENGTH)
    return {formula: results[f"f{number}"].ravel() for number, formula in enumerate(KUNQUANT)}


def test_kunquant_agrees(tmp_path):
    bars = make_bars(seed=6, symbols=SYMBOLS, length=LENGTH, ragged=False)
    ours = compute(save(bars, tmp_path), KUNQUANT, "--dialect", "alpha101")
    warm = WARM_UP * SYMBOLS
    for formula, theirs in kunquant_results(bars).items():
        assert np.isfinite(theirs[warm:]).all()
        assert_near(ours[formula][warm:], theirs[warm:], formula)


def test_indneutralize_takes_the_papers_names(tmp_path):
    bars = make_bars(seed=7, symbols=9, length=5)
    kinds = bars[["symbol"]].drop_duplicates()
    kinds["kind"] = [f"k{i % 2}" for i in range(9)]
    options = ["--dialect", "alpha101", "--groups", f"sector={save(kinds, tmp_path, 'k.csv')}:kind"]
    formula = "IndNeutralize(close, IndClass.sector)"
    ours = compute(save(bars, tmp_path), [formula], *options)
    means = bars.merge(kinds, how="left").groupby(["time", "kind"]).close.transform("mean")
    assert_near(ours[formula], bars.close - means)


def test_a_users_names_shadow_built_ins_without_changing_them(tmp_path):
    bars = make_bars(seed=8, symbols=1, length=30)
    (tmp_path / "mine.tr").write_text(
        "\ufeff# Mine.\r\ndef sma(x, n) = x +\r\n    n  # on two lines\r\n_k = 0\r\n"
        "sum = sma(close, 2)\r\nmiddle = bb_upper(close, 3, _k)\r\ntotal = sum(sum, 2)"
    )
    ours = compute(save(bars, tmp_path), [], "-f", tmp_path / "mine.tr")
    assert list(ours)[-3:] == ["sum", "middle", "total"]
    assert_near(ours["sum"], bars.close + 2)
    assert_near(ours.middle, bars.close.rolling(3).mean())
    assert_near(ours.total, (bars.close + 2).rolling(2).sum())


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.tr")), ids=lambda path: path.name)
def test_examples_define_every_column(tmp_path, example):
    if example.name == "intraday.tr":
        market = ["--span", "3d", "--rows", 20000]
        options = ["--bar", "1m", "--tz", "America/New_York"]
    else:
        market = ["--bar", "1d", "--rows", 2000]
        options = ["--dialect", "alpha101"] * (example.name == "alphas.tr")
    (tmp_path / "market.csv").write_text(tickrank("generate", "--symbols", 10, *market).stdout)
    rows = run_csv(tmp_path / "market.csv", "-f", example, "--device", "scalar", *options)
    assert (pd.DataFrame(rows[-50:]) != "").any().all()
