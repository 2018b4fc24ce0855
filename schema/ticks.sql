-- Ticks may share a time and a symbol, so their ids count up in the order of the input.
CREATE TABLE $run_rows (id INTEGER PRIMARY KEY, time_ns INTEGER, time TEXT, symbol INTEGER$columns);
CREATE INDEX $run_rows_by_time ON $run_rows (time_ns);
CREATE INDEX $run_rows_by_text ON $run_rows (time);

-- An index that led with the symbol would be written all over. This one is written at its end, and
-- a history skips through it, one lookup to 65,536 ticks.
CREATE INDEX $run_rows_by_symbol ON $run_rows (id >> 16, symbol);

INSERT INTO sqlite_stat1 VALUES
    ('$run_rows', '$run_rows_by_time', '1000000 2'),
    ('$run_rows', '$run_rows_by_text', '1000000 2'),
    ('$run_rows', '$run_rows_by_symbol', '1000000 65536 10');

CREATE VIEW $name AS
SELECT r.time AS time, r.time_ns AS time_ns, s.symbol AS symbol$values
FROM $run_rows AS r, $run_symbols AS s
WHERE s.id = r.symbol;
