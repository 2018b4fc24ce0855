-- The tables and views of a factor report. docs/backtests.md describes the views.

CREATE TABLE $run_times (time_ns INTEGER PRIMARY KEY, time TEXT NOT NULL);

CREATE TABLE $run_horizons (
    horizon INTEGER PRIMARY KEY,
    times INTEGER NOT NULL,
    ic_mean REAL,
    ic_std REAL,
    ic_ir REAL,
    ic_t REAL,
    spread REAL,
    top_turnover REAL,
    bottom_turnover REAL,
    autocorrelation REAL
);

CREATE TABLE $run_ic (
    horizon INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    symbols INTEGER NOT NULL,
    ic REAL,
    autocorrelation REAL,
    PRIMARY KEY (horizon, time_ns)
) WITHOUT ROWID;

CREATE TABLE $run_quantiles (
    horizon INTEGER NOT NULL,
    quantile INTEGER NOT NULL,
    mean_return REAL,
    excess_return REAL,
    std_error REAL,
    turnover REAL,
    PRIMARY KEY (horizon, quantile)
) WITHOUT ROWID;

CREATE TABLE $run_returns (
    horizon INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    quantile INTEGER NOT NULL,
    symbols INTEGER NOT NULL,
    mean_return REAL,
    excess_return REAL,
    turnover REAL,
    PRIMARY KEY (horizon, time_ns, quantile)
) WITHOUT ROWID;

CREATE VIEW $name AS SELECT * FROM $run_horizons;

CREATE VIEW $name_ic AS
SELECT time, time_ns, horizon, symbols, ic, autocorrelation
FROM $run_ic JOIN $run_times USING (time_ns);

CREATE VIEW $name_quantiles AS SELECT * FROM $run_quantiles;

CREATE VIEW $name_returns AS
SELECT time, time_ns, horizon, quantile, symbols, mean_return, excess_return, turnover
FROM $run_returns JOIN $run_times USING (time_ns);
