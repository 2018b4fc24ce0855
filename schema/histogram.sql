-- How many symbols had a formula's value in [low, high) at each time.
CREATE TABLE IF NOT EXISTS $run_histogram (
    time_ns INTEGER NOT NULL,
    formula TEXT NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    symbols INTEGER NOT NULL,
    time TEXT NOT NULL,
    PRIMARY KEY (time_ns, formula, low)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS $run_histogram_by_text ON $run_histogram (time);

CREATE VIEW $name_histogram AS
SELECT formula, time, time_ns, low, high, symbols FROM $run_histogram;
