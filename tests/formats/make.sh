#!/bin/sh
# usage: make.sh TICKRANK FOLDER
# Makes the sample of a released format: stored.db holds the first part of each input beside it.
# Add a folder for each new format, and never remake one that a release has written.
set -eu
tickrank=$(realpath "$1")
mkdir -p "$2"
cd "$2"
rm -f stored.db

"$tickrank" generate --symbols 5 --rows 240 --span 20m > ticks.csv
"$tickrank" generate --symbols 3 --rows 90 --bar 1d > bars.csv
cat > formulas.tr <<'END'
a = sma(close, 3)
e = ema(close, 3)
d = stddev(close, 4) + ts_max(close, 3) + median(close, 3) + wma(close, 3)
c = rsi(close, 3) + ret(close, 2) + corr(close, volume, 4) + session_sum(volume)
b = delay(close, 2m)
END

store() {
    lines=$1 input=$2 command=$3
    shift 3
    head -n "$lines" "$input" | "$tickrank" "$command" - -q --db stored.db "$@"
}
store 140 ticks.csv run --name ticks -f formulas.tr --device scalar
store 140 ticks.csv run --name minutes -f formulas.tr -i 'r=rank(a)' --bar 1m --fill previous --device scalar
store 61 bars.csv run --name days -f formulas.tr -i 'r=rank(a)' --device scalar
store 61 bars.csv import

# Small pages keep the sample small. Their size is no part of the format.
sqlite3 stored.db 'PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM' > /dev/null
