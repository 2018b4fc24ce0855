"""tickrank search, on small markets of noise, some with a signal planted in them."""

import signal
import subprocess

import numpy as np
import pandas as pd
import pytest
import tickrank as tr
from distributed import Client, LocalCluster
from harness import BINARY, query, tickrank
from portfolios import make_market, read, save
from python_rows import assert_same, stored
from scipy import stats
from test_report import look

pytestmark = pytest.mark.filterwarnings("ignore::tickrank.InputWarning")

# Each gives the latest value from the closes and volumes so far.
SIGNALS = {
    "-ret(close,5)": lambda c, v: -c[-1] / c[-6],
    "volume/sma(volume,20)": lambda c, v: v[-1] / v[-20:].mean(0),
    "stddev(ret(close,1),10)": lambda c, v: (c[-10:] / c[-11:-1]).std(0),
    "corr(close,volume,10)": lambda c, v: (stats.zscore(c[-10:]) * stats.zscore(v[-10:])).mean(0),
}


def made_up(seed, days=500, symbols=12, planted=None, ic=0.0):
    random = np.random.default_rng(seed)
    volume = np.exp(random.normal(9, 0.5, (days, symbols)) + random.normal(0, 1, symbols)).round()
    close = np.tile(random.uniform(20, 200, symbols), (days, 1))
    for day in range(1, days):
        move = random.normal(size=symbols)
        if planted and day > 20:
            move += ic * stats.zscore(SIGNALS[planted](close[:day], volume[:day]))
        close[day] = (close[day - 1] * np.exp(0.02 * move)).round(4)
    return pd.DataFrame(
        {
            "date": np.repeat(pd.bdate_range("2020-01-01", periods=days), symbols),
            "symbol": [f"S{i}" for i in range(symbols)] * days,
            "close": close.ravel(),
            "volume": volume.ravel(),
        }
    )


def search(db, *args, **options):
    device = [] if "--device" in args else ["--device", "scalar"]
    return tickrank("search", *args, *device, "--db", db, "--replace", **options)


def dump(db):
    return [query(db, f"SELECT * FROM search{view}") for view in ["", "_summary", "_ic", "_tried"]]


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A market with gaps, ties, a universe and prices below 0; its options; and their results."""
    folder = tmp_path_factory.mktemp("search")
    rows = make_market(seed=2, symbols=70, days=120).copy()
    rows.loc[rows.symbol == "S7", "close"] -= 50
    options = [save(rows, folder / "in.csv"), "--where", "u", "--horizon", 2, "--lag", 1]
    options += ["--budget", 400, "--windows", "1,3,8", "--holdout", "40%"]
    search(folder / "whole.db", *options)
    return rows, options, folder / "whole.db"


@pytest.mark.parametrize("planted", SIGNALS)
def test_a_planted_signal_is_found(tmp_path, planted):
    path = save(made_up(1, 500, 40, planted, ic=0.09), tmp_path / "in.csv")
    db = tmp_path / "out.db"
    assert "passed on" in search(db, path, "--horizon", 1, "--budget", 1000).stderr
    passed = query(db, "SELECT formula FROM search WHERE passed")
    given = [f"-if{i}={text}" for i, (text,) in enumerate([(planted,), *passed])]
    tickrank("factor", path, *given, "--scores=*", "--db", db)
    nearest = "SELECT max(correlation) FROM factor_correlations WHERE a = 'f0' AND b <> a"
    assert query(db, nearest)[0][0] > 0.8


def test_noise_seldom_passes(tmp_path):
    passes, db = 0, tmp_path / "out.db"
    for seed in range(20):
        done = search(db, save(made_up(seed), tmp_path / "in.csv"), "--budget", 200, "--seed", seed)
        [(finalists, passed)] = query(db, "SELECT finalists, passed FROM search_summary")
        assert finalists == 5
        assert ("Nothing passed" in done.stderr) == (passed == 0)
        passes += passed > 0
    assert passes <= 2


def test_finalists_have_their_factor_reports_and_differ(searched, tmp_path):
    rows, options, db = searched
    dates, found = sorted(set(rows.date)), read(db, "search")
    # Of 120 times, 48 are held out, and a return reaches 3 ahead.
    periods = query(db, "SELECT train_start, train_end, holdout_start, tried FROM search_summary")
    assert periods == [(dates[0], dates[68], dates[72], 400)]
    given = [f"-if{row.place}={row.formula}" for row in found.itertuples()]
    league = ["factor", options[0], *given, "--scores=*", "--where=u", "--horizons=2", "--lag=1"]
    for period, option in [("holdout", f"--start={dates[72]}"), ("train", f"--end={dates[71]}")]:
        tickrank(*league, option, "--db", tmp_path / "f.db", "--replace")
        own = read(tmp_path / "f.db", "factor ORDER BY name")
        assert list(own.ic_mean) == list(found[f"{period}_ic"])
        assert list(own.ic_t_nw) == list(found[f"{period}_t"])
    assert (found.train_ic > 0).all()
    assert read(tmp_path / "f.db", "factor_correlations WHERE a < b").correlation.abs().max() <= 0.7
    # 45 times with 9 lags leave 6 degrees of freedom.
    chances = np.minimum(len(found) * stats.t.sf(found.holdout_t, 6), 1)
    assert list(found.p_value) == pytest.approx(chances)
    assert list(found.passed) == list(chances <= 0.02)


def test_the_held_out_times_change_no_finalist(searched, tmp_path):
    rows, options, db = searched
    later = rows.date >= sorted(set(rows.date))[72]
    changed = rows.assign(close=rows.close.mask(later, 200 - rows.close), x=rows.x.mask(later, 1))
    search(tmp_path / "out.db", save(changed, tmp_path / "in.csv"), *options[1:])
    training = "SELECT formula, train_ic FROM search"
    assert query(tmp_path / "out.db", training) == query(db, training)
    assert dump(tmp_path / "out.db") != dump(db)
    search(tmp_path / "out.db", *options, "--seed", 2)
    assert query(tmp_path / "out.db", training) != query(db, training)


def test_same_formulas_on_every_device(searched, tmp_path, device):
    _, options, db = searched
    search(tmp_path / "out.db", *options, "--device", device, "--threads", 3)
    assert dump(tmp_path / "out.db") == dump(db)


def test_shards_merge_into_the_whole(searched, tmp_path):
    rows, options, db = searched
    path, parts = save(rows, tmp_path / "in.csv"), [tmp_path / f"{i}.db" for i in (3, 1, 2)]
    for part in parts:
        assert "merge" in search(part, path, *options[1:], "--shard", f"{part.stem}/3").stderr
        assert dump(part)[::2] == [[], []]
    tickrank("merge", *parts, "--db", tmp_path / "out.db")
    assert dump(tmp_path / "out.db") == dump(db)
    assert "shard 2/3 is missing" in tickrank("merge", *parts[:2], status=1).stderr
    save(rows[:-1], path)
    assert "has changed since" in tickrank("merge", *parts, status=1).stderr
    path.unlink()
    assert "input, which is read again" in tickrank("merge", *parts, status=1).stderr


def test_shards_of_a_frame_are_refused_before_any_work(searched, tmp_path):
    rows, options = searched[0], {"shard": (1, 2), "db": tmp_path / "out.db"}
    with pytest.raises(tr.UsageError, match="need a file"):
        tr.search(rows, **options)
    with pytest.raises(tr.UsageError, match="need a file"):
        tr.Market(rows, device="scalar").search(**options)
    assert not options["db"].exists()


def test_a_killed_search_resumes(searched, tmp_path, signal_at_write):
    _, options, whole = searched
    db = tmp_path / "out.db"
    command = [BINARY, "search", *map(str, options), "--device=scalar", "--db", db]
    saved = "SELECT count(*) FROM _tickrank_blobs"
    for write in range(20, 400, 8):
        for file in tmp_path.glob("out.db*"):
            file.unlink()
        killed = subprocess.run(command, env=signal_at_write(signal.SIGKILL, write))
        assert killed.returncode == -signal.SIGKILL
        if (
            db.exists()
            and query(db, "SELECT 1 FROM sqlite_master LIMIT 1")
            and query(db, saved)[0][0]
        ):
            break
    refusal = tickrank("search", *options, "--seed", 2, "--db", db, status=1)
    assert "interrupted search" in refusal.stderr
    assert "resuming after" in tickrank(*command[1:]).stderr
    assert dump(db) == dump(whole)


def test_the_vocabulary_is_the_users(tmp_path):
    planted = "-ret(close,5)"
    path, db = save(made_up(1, 300, 30, planted, ic=0.3), tmp_path / "in.csv"), tmp_path / "out.db"
    narrow = [path, "--horizon=1", "--fields=close", "--windows=2,5", "--max-size=2"]
    done = search(db, *narrow, "--functions=ret, mine(x,n)", "-i", "def mine(x,n)=median(x,n)")
    assert query(db, "SELECT formula FROM search LIMIT 1") == [(planted,)]
    every = {"close", *(f"{name}(close,{n})" for name in ("ret", "mine") for n in (2, 5))}
    assert set(read(db, "search_tried").formula) == every
    assert "ran out of new formulas" in done.stderr

    # What is found builds on a given formula, stands without it, and differs from it.
    search(db, path, "--horizon=1", "--budget=300", "-i", "known=ret(close,5) + 0")
    found = [text for (text,) in query(db, "SELECT formula FROM search")]
    assert any("ret(close,5) + 0" in text for text in found)
    given = [f"-if{i}={text}" for i, text in enumerate([planted, *found])]
    end = query(db, "SELECT date(holdout_start, '-1 day') FROM search_summary")[0][0]
    tickrank("factor", path, *given, "--scores=*", "--horizons=1", "--end", end, "--db", db)
    alike = "SELECT max(abs(correlation)) FROM factor_correlations WHERE a = 'f0' AND b <> a"
    assert query(db, alike)[0][0] <= 0.7


def test_formulas_named_as_fields_are_spelt_out(searched, tmp_path):
    given = ["-i", "a=close - x", "-i", "_b=ret(close,2)", "--fields=A,_b", "--functions=*"]
    search(tmp_path / "out.db", searched[1][0], *given, "--max-size=3", "--budget=20")
    tried = set(read(tmp_path / "out.db", "search_tried").formula)
    assert tried & {"(close - x)*ret(close,2)", "ret(close,2)*(close - x)"}
    tickrank("run", searched[1][0], *(f"-if{i}={text}" for i, text in enumerate(tried)))


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--holdout=0.25", 2, "such as 25%"),
        ("--holdout=100%", 2, "such as 25%"),
        ("--holdout=2%", 1, "2 to test on"),
        ("--horizon=200", 1, "200 bars ahead"),
        ("--functions=kama", 2, "write its arguments"),
        ("--functions=sma,,rank", 2, "needs a list"),
        ("--functions=nope(x)", 2, "unknown function 'nope'"),
        ("--fields=close;a=1", 2, "needs a list"),
        ("--fields=clsoe", 2, "clsoe"),
        ("--shard=1/2", 2, "needs --db"),
    ],
)
def test_refusals(searched, option, status, message):
    assert message in tickrank("search", searched[1][0], option, status=status).stderr


def test_python_alone_and_on_dask(searched, tmp_path):
    rows, _, db = searched
    options = {"where": "u", "horizon": 2, "lag": 1, "budget": 400, "windows": [1, 3, 8]}
    options |= {"holdout": "40%", "device": "scalar"}
    with (
        LocalCluster(
            n_workers=1,
            processes=False,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            host="127.0.0.1",
            protocol="tcp://",
            local_directory=str(tmp_path),
        ) as cluster,
        Client(cluster) as client,
    ):
        spread = tr.search(rows, **options, client=client, shards=9)
    assert len(spread.devices) == 4
    for result in (spread, tr.search(rows, **options)):
        assert_same(result.finalists, stored(db, "search"))
        assert_same(result.ic, stored(db, "search_ic"))


def test_the_report(searched, tmp_path):
    _, options, db = searched
    tickrank("search", *options, "--device=scalar", "--report", tmp_path / "page.html")
    [view] = look(tmp_path / "page.html")
    assert "Nothing passed" in view["text"] and "400" in view["text"]
    found = read(db, "search")
    assert [[row[0], row[3].replace("−", "-")] for row in view["tables"]["Finalists"][1:]] == [
        [f"{row.place}. {row.formula}", f"{row.holdout_ic:.4f}"] for row in found.itertuples()
    ]


def test_printed_formulas_are_whole_cells_that_can_be_run(tmp_path):
    days, db, out = tmp_path / "days.csv", tmp_path / "a.db", tmp_path / "out.csv"
    days.write_text(tickrank("generate", "--symbols=20", "--rows=6000", "--bar=1d").stdout)
    tickrank("search", days, "--budget=100", "--device=scalar", "--db", db, "-o", out)
    printed = pd.read_csv(out, index_col=False).formula
    assert [(text.strip(),) for text in printed] == query(db, "SELECT formula FROM search")
    assert printed.str.contains(",").any() and not printed.str.startswith("-").any()
    tickrank("run", days, "--device=scalar", *(f"-if{i}={x}" for i, x in enumerate(printed)))
