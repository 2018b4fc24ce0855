-- Ticks that came after their bar had closed.
CREATE TABLE IF NOT EXISTS $run_late (
    time_ns INTEGER NOT NULL,
    time TEXT NOT NULL,
    symbol TEXT NOT NULL,
    price REAL,
    size REAL,
    cause TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS $run_late_by_time ON $run_late (time_ns);

CREATE VIEW $name_late AS
SELECT time, time_ns, symbol, price, size, cause FROM $run_late;
