-- The symbols of bars.sql or ticks.sql. In those, $columns declares the results' columns and
-- $values selects them.
CREATE TABLE $run_symbols (
    id INTEGER PRIMARY KEY, -- from 0, in the order in which they first had a row
    symbol TEXT NOT NULL
);
CREATE UNIQUE INDEX $run_symbols_by_name ON $run_symbols (symbol);

-- Made-up sizes, here and for the other tables, that keep the planner on the intended paths.
INSERT INTO sqlite_stat1 VALUES ('$run_symbols', '$run_symbols_by_name', '100000 1');
