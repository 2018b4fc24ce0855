-- The tables and views of a backtest. docs/backtests.md describes the views.

CREATE TABLE IF NOT EXISTS $run_bars (
    time_ns INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    benchmark REAL
);

CREATE TABLE IF NOT EXISTS $run_sets (
    set_id INTEGER PRIMARY KEY$parameter_columns, $statistics$trip_columns
);

CREATE TABLE IF NOT EXISTS $run_summary (
    portfolio TEXT PRIMARY KEY,
    set_id INTEGER,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    bars INTEGER NOT NULL,
    periods_per_year REAL NOT NULL,
    forced_exits INTEGER,
    $statistics
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS $run_equity (
    set_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    equity REAL,
    PRIMARY KEY (set_id, time_ns)
) WITHOUT ROWID;

-- Of a single backtest, for its statistics: each scored bar's equity over the one before.
CREATE TABLE IF NOT EXISTS $run_growth (time_ns INTEGER PRIMARY KEY, growth REAL, benchmark REAL);

-- What the best set warns of, and with a set_id of 0 the benchmark.
CREATE TABLE IF NOT EXISTS $run_warnings (
    cause TEXT PRIMARY KEY,
    set_id INTEGER NOT NULL,
    count INTEGER NOT NULL
) WITHOUT ROWID;

-- A row for each symbol that is held into a rebalance or out of it. With entries and exits, one for
-- each position at the last bar.
CREATE TABLE IF NOT EXISTS $run_positions (
    set_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    weight REAL,
    weight_change REAL,
    value REAL,
    price REAL,
    forced INTEGER NOT NULL,
    PRIMARY KEY (set_id, time_ns, symbol)
) WITHOUT ROWID;

-- The trades, unless the positions and one rate of cost tell them. `reason` is a tr_reason.
CREATE TABLE IF NOT EXISTS $run_fills (
    set_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    reason INTEGER NOT NULL,
    weight_change REAL,
    value REAL,
    price REAL,
    cost REAL,
    forced INTEGER NOT NULL,
    PRIMARY KEY (set_id, time_ns, symbol, reason)
) WITHOUT ROWID;

-- In paper trading, a trip's later row replaces the one that it had while open.
CREATE TABLE IF NOT EXISTS $run_round_trips (
    set_id INTEGER NOT NULL,
    entry_ns INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    side INTEGER NOT NULL,
    entry_price REAL,
    exit_ns INTEGER,
    exit_price REAL,
    bars INTEGER NOT NULL,
    pnl REAL,
    net_return REAL,
    reason TEXT NOT NULL,
    PRIMARY KEY (set_id, entry_ns, symbol)
) WITHOUT ROWID;

-- After each scored close's trades, in units of the starting equity. The pnl is that bar's.
CREATE TABLE IF NOT EXISTS $run_legs (
    set_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    cash REAL,
    long_value REAL,
    short_value REAL,
    long_pnl REAL,
    short_pnl REAL,
    positions INTEGER NOT NULL,
    PRIMARY KEY (set_id, time_ns)
) WITHOUT ROWID;

-- Of the symbols of --chart. A price that was not read is NULL.
CREATE TABLE IF NOT EXISTS $run_candles (
    set_id INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    time_ns INTEGER NOT NULL,
    open REAL,
    high REAL,
    low REAL,
    close REAL,
    PRIMARY KEY (set_id, symbol, time_ns) ON CONFLICT REPLACE
) WITHOUT ROWID;

-- While a sweep runs, set_id is the best so far. The last test may have no bars yet.
CREATE TABLE IF NOT EXISTS $run_folds (
    fold INTEGER PRIMARY KEY,
    train_start_ns INTEGER NOT NULL,
    train_end_ns INTEGER NOT NULL,
    test_start_ns INTEGER NOT NULL,
    test_end_ns INTEGER NOT NULL,
    set_id INTEGER,
    train_sharpe REAL,
    test_sharpe REAL,
    test_return REAL
);

-- What joining the folds needs: see tr_walk_path in engine/portfolio/walk.h.
CREATE TABLE IF NOT EXISTS $run_fold_paths (
    fold INTEGER PRIMARY KEY,
    set_id INTEGER NOT NULL,
    symbols INTEGER NOT NULL,
    path BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS $run_forward (
    time_ns INTEGER PRIMARY KEY,
    set_id INTEGER NOT NULL,
    equity REAL
);

CREATE VIEW $name$main_suffix AS SELECT * FROM $run_sets;

CREATE VIEW $name_summary AS
SELECT portfolio, set_id, a.time AS start, b.time AS "end", bars, periods_per_year,
    final_equity, annual_return, volatility, sharpe, sortino, max_drawdown, turnover, costs,
    total_return, forced_exits
FROM $run_summary JOIN $run_bars a ON a.time_ns = start_ns JOIN $run_bars b ON b.time_ns = end_ns;

CREATE VIEW $name_equity AS
SELECT set_id, time, time_ns, equity FROM $run_equity JOIN $run_bars USING (time_ns);

CREATE VIEW $name_benchmark AS SELECT time, time_ns, benchmark AS equity FROM $run_bars;

CREATE VIEW $name_holdings AS
SELECT set_id, time, time_ns, symbol, weight, price
FROM $run_positions JOIN $run_bars USING (time_ns) WHERE weight <> 0;

CREATE VIEW $name_trades AS
SELECT set_id, time, time_ns, symbol, weight_change, value, price,
    abs(value) * $cost_rate AS cost, forced
FROM $run_positions JOIN $run_bars USING (time_ns) WHERE weight_change <> 0 AND NOT $has_fills
UNION ALL
SELECT set_id, time, time_ns, symbol, weight_change, value, price, cost, forced
FROM $run_fills JOIN $run_bars USING (time_ns);

CREATE VIEW $name_round_trips AS
SELECT set_id, symbol, side, a.time AS entry_time, entry_price, b.time AS exit_time, exit_price,
    bars, pnl, net_return, reason
FROM $run_round_trips JOIN $run_bars a ON a.time_ns = entry_ns
LEFT JOIN $run_bars b ON b.time_ns = exit_ns;

CREATE VIEW $name_folds AS
SELECT fold, set_id$parameter_names, a.time AS train_start, b.time AS train_end,
    c.time AS test_start, d.time AS test_end, train_sharpe, test_sharpe, test_return
FROM $run_folds f JOIN $run_sets s USING (set_id)
JOIN $run_bars a ON a.time_ns = f.train_start_ns JOIN $run_bars b ON b.time_ns = f.train_end_ns
JOIN $run_bars c ON c.time_ns = f.test_start_ns JOIN $run_bars d ON d.time_ns = f.test_end_ns
WHERE f.test_end_ns > f.test_start_ns;

CREATE VIEW $name_walk_forward AS
SELECT time, time_ns, set_id, equity FROM $run_forward JOIN $run_bars USING (time_ns);
