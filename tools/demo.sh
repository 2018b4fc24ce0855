#!/bin/sh
# usage: tools/demo.sh TICKRANK FOLDER
# Runs the main job on a made-up market, and shows each command.
set -eu
tickrank=$1
folder=$2
mkdir -p "$folder"

step() {
    printf '\n# %s\n$ %s\n' "$1" "$2"
    eval "$2"
}

step "Where work can run. Each job takes the device that will finish it first." "$tickrank devices"

step "A made-up day: 2,000,000 ticks of 500 symbols." \
    "$tickrank generate --symbols 500 --rows 2000000 > $folder/ticks.csv"

step "Minute bars, two averages, and each minute's ranking by their ratio." \
    "$tickrank run $folder/ticks.csv --bar 1m --db $folder/demo.db --replace \\
    -i 'fast=sma(close,13)' -i 'slow=sma(close,50)' -i 'r=rank(-(fast/slow-1))'"

step "The leaders at the close." \
    "sqlite3 -header -column $folder/demo.db \\
    \"select r, symbol, close, round(fast, 2) as fast, round(slow, 2) as slow from results
     where time = '2024-01-02 20:59:00' order by r nulls last limit 5\""

cat <<TRY

# Now try a query of your own, such as who led for longest:
\$ sqlite3 -header -column $folder/demo.db \\
    "select symbol, count(*) as minutes from results where r = 1 group by 1 order by 2 desc limit 5"
TRY
