-- An imported history. Blocks hold whole times and never overlap. Their bytes are described in
-- engine/store/archive/block.h, and checksum is their XXH3 hash.
CREATE TABLE $run_blocks (
    first_time_ns INTEGER PRIMARY KEY,
    last_time_ns INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL
);

CREATE VIEW $name AS
SELECT first_time_ns, last_time_ns, row_count, length(data) AS bytes FROM $run_blocks;
