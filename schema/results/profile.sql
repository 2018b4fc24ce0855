-- In the order of time, symbol and price.
CREATE TABLE $run_bins (
    id INTEGER PRIMARY KEY,
    price REAL NOT NULL,
    ticks INTEGER NOT NULL,
    volume REAL
);
