/* Options that several commands share. */
#include "tools/cli/command.h"

const cli_option_group cli_formula_options = {
    "Formulas",
    (const cli_option[]){
        {"indicator", "NAME=EXPR", "a formula; 'tickrank functions' lists the functions", 'i',
         true},
        {"formula-file", "FILE", "formulas and definitions, one a line", 'f', true},
        {"where", "EXPR", "the universe of cross-sections", 0, false},
        {"groups", "NAME=FILE:COLUMN", "a grouping, as in rank(x, by=NAME)", 0, true},
        {"dialect", "NAME", "alpha101 reads formulas as that paper spells them", 0, false},
        {0},
    },
};

const cli_option_group cli_bar_options = {
    "Bars",
    (const cli_option[]){
        {"bar", "LENGTH", "make bars such as 1m (ms, s, m, h, d, w, mo)", 0, false},
        {"fill", "previous", "carry a symbol's close through bars with no tick", 0, false},
        {"stale", "N", "fill at most N bars in a row", 0, false},
        {"hours", "HH:MM-HH:MM", "keep only these local hours", 0, false},
        {"tz", "ZONE", "the zone of days and of times that name none (UTC)", 0, false},
        {"day-start", "HH:MM", "when a trading day starts (00:00)", 0, false},
        {0},
    },
};

const cli_option_group cli_device_options = {
    "Device",
    (const cli_option[]){
        {"device", "NAME", "auto (default), gpu, cpu, scalar, or an index from 'devices'", 0,
         false},
        {"block-rows", "N", "rows computed at once; results do not depend on it", 0, false},
        {0},
    },
};
