-- A row for each symbol and period. Its bins are a range of $run_bins.
CREATE TABLE $run_profiles (
    first_bin INTEGER PRIMARY KEY,
    last_bin INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    time TEXT NOT NULL,
    time_ns INTEGER NOT NULL,
    ticks INTEGER NOT NULL,
    volume REAL,
    low REAL,
    high REAL,
    point_of_control REAL,
    value_area_low REAL,
    value_area_high REAL,
    step REAL NOT NULL
);
