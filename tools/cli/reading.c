/* The options of every command that reads files. */
#include "tools/cli/command.h"

const cli_option_group cli_reading_options = {
    "Reading",
    (const cli_option[]){
        {"columns", "ROLE=COLUMN,...", "name the columns, as in time=ts,symbol=id,price=4", 0,
         false},
        {"format", "NAME", "a vendor's layout, wide or grid, when it is not detected", 0, false},
        {"date-order", "dmy|mdy|ymd", "the order of day, month and year", 0, false},
        {"decimal", "point|comma", "the decimal mark", 0, false},
        {"time-unit", "UNIT", "what numeric times count: s, ms, us, ns or excel", 0, false},
        {"encoding", "NAME", "the text's encoding, such as cp1250", 0, false},
        {"symbol", "NAME", "the symbol of files that have no column for it", 0, false},
        {"symbol-pattern", "REGEX", "the part of a file's name that is its symbol", 0, false},
        {"table", "NAME", "the table, view or imported history of a SQLite input", 0, false},
        {"query", "SELECT", "the rows of a SQLite input", 0, false},
        {"splits", "FILE", "back-adjust for the splits (date, symbol, ratio) in FILE", 0, false},
        {"adjusted", NULL, "back-adjust prices by the file's adjusted close", 0, false},
        {"skip-bad", NULL, "count and record malformed rows instead of stopping", 0, false},
        {"threads", "N", "threads that parse and make bars (one a core)", 0, false},
        {0},
    },
};
