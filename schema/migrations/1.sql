-- Format 1: the catalog of runs. A file at version N is brought up to date by running N+1.sql and
-- those after it, in one transaction. A released migration never changes.

-- A run owns its views and every table whose name starts with _tickrank_ID_. Only a published run
-- has views. A draft is being written or has lost its writer; only a resumable one is then kept.
CREATE TABLE tickrank_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL COLLATE NOCASE,
    kind TEXT NOT NULL, -- the command that made it
    status TEXT NOT NULL -- published, draft or resumable
);

-- A pass is one command's work on a run: the first, and then each append or restart.
CREATE TABLE tickrank_passes (
    run INTEGER NOT NULL,
    pass INTEGER NOT NULL,
    started TEXT NOT NULL, -- UTC
    updated TEXT NOT NULL,
    version TEXT NOT NULL, -- of tickrank
    device TEXT,
    rows_read INTEGER NOT NULL,
    rows_stored INTEGER NOT NULL,
    PRIMARY KEY (run, pass)
) WITHOUT ROWID;

-- Inputs, formulas and options in the order given, then how the input was read.
CREATE TABLE tickrank_settings (
    run INTEGER NOT NULL,
    pass INTEGER NOT NULL,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (run, pass, position)
) WITHOUT ROWID;

-- The rows that were left out or looked wrong, by cause.
CREATE TABLE tickrank_notes (
    run INTEGER NOT NULL,
    pass INTEGER NOT NULL,
    position INTEGER NOT NULL,
    cause TEXT NOT NULL,
    count INTEGER NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (run, pass, position)
) WITHOUT ROWID;

-- Publishing a run creates the view NAME || suffix for each of these.
CREATE TABLE _tickrank_views (
    run INTEGER NOT NULL,
    suffix TEXT NOT NULL,
    query TEXT NOT NULL,
    PRIMARY KEY (run, suffix)
) WITHOUT ROWID;

-- What a run needs to go on, cut into parts. Each has the XXH3 hash of the whole.
CREATE TABLE _tickrank_blobs (
    run INTEGER NOT NULL,
    name TEXT NOT NULL,
    part INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (run, name, part)
);

-- Creates sqlite_stat1, through which runs steer the query planner.
ANALYZE sqlite_master;
