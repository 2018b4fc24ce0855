-- Rows and messages that could not be read.
CREATE TABLE IF NOT EXISTS $run_bad_rows (
    pass INTEGER NOT NULL,
    source TEXT NOT NULL,
    line INTEGER NOT NULL,
    cause TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE VIEW $name_bad_rows AS
SELECT pass, source, line, cause, text FROM $run_bad_rows;
