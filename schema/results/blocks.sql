-- An imported history. Blocks hold whole times and never overlap; engine/store/archive/block.h gives their
-- bytes, and checksum is their XXH3 hash.
CREATE TABLE $run_blocks (
    first_time_ns INTEGER PRIMARY KEY,
    last_time_ns INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL
);
