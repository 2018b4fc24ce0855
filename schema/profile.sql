-- The tables and views of a price profile.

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

-- In the order of time, symbol and price.
CREATE TABLE $run_bins (
    id INTEGER PRIMARY KEY,
    price REAL NOT NULL,
    ticks INTEGER NOT NULL,
    volume REAL
);

CREATE VIEW $name_summary AS
SELECT symbol, time, time_ns, ticks, volume, low, high, point_of_control, value_area_low,
       value_area_high, step
FROM $run_profiles;

CREATE VIEW $name AS
SELECT p.symbol AS symbol, p.time AS time, p.time_ns AS time_ns,
       b.price AS price, b.ticks AS ticks, b.volume AS volume
FROM $run_profiles AS p CROSS JOIN $run_bins AS b
WHERE b.id BETWEEN p.first_bin AND p.last_bin;
