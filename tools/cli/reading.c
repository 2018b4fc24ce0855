/* The options of every command that reads files. */
#include "tools/cli/command.h"

const cli_option_group cli_reading_options = {
    "Reading",
    (const cli_option[]){
        {"columns", "ROLE=COLUMN,...", "name the columns, as in time=ts,symbol=id", 0, false},
        {"format", "NAME", "a vendor's layout, when it is not detected", 0, false},
        {"date-order", "dmy|mdy", "whether the day or the month comes first", 0, false},
        {"skip-bad", NULL, "count and record malformed rows instead of stopping", 0, false},
        {0},
    },
};
