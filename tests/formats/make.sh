#!/bin/sh
# usage: make.sh BUILD FOLDER
# Makes the samples of a format, with the release that `make all python` built in BUILD. PYTHON
# needs pyarrow and pyzmq. Each sample holds the first part of an input beside it:
#   stored.db                  three runs and an imported history
#   live.db, live.db.journal   a live run, killed when its journal was ahead of its checkpoint
#   entries.db, ranks.db       the same with paper trading, loops and clocks; from format 2 on
#   engine.state               an Engine, saved in the middle of a bar
#   shard.db                   the first half of a sweep
# Add a folder for each new format, and never remake one that a release has written.
set -eu
build=$(realpath "$1")
tickrank=$build/tickrank
mkdir "$2"
cd "$2"

"$tickrank" generate --symbols 5 --rows 240 --span 20m > ticks.csv
"$tickrank" generate --symbols 3 --rows 90 --bar 1d > bars.csv
cat > formulas.tr <<'END'
a = sma(close, 3)
e = ema(close, 3)
d = stddev(close, 4) + ts_max(close, 3) + median(close, 3) + wma(close, 3)
c = rsi(close, 3) + ret(close, 2) + corr(close, volume, 4) + session_sum(volume)
b = delay(close, 2m)
END
cat > paper.tr <<'END'
k = prev(k, close) + 0.3 * (close - prev(k, close))
m = close / k - on(3m, sma(close, 2)) / k + tick_mean(ret(price, 1)) + coalesce(same_time(0, 1), 0)
END
printf '%s\n' '--entry=m>0' '--short-entry=m<-0.001' --trail=0.2% --max-bars=4 --max-positions=3 > entries.txt
printf '%s\n' --score=m --bottom=2 --every=2 --gaps=hold --cost-bps=1 > ranks.txt

store() {
    lines=$1 input=$2 command=$3
    shift 3
    head -n "$lines" "$input" | "$tickrank" "$command" - -q --db stored.db "$@"
}
store 140 ticks.csv run --name ticks -f formulas.tr --device scalar
store 140 ticks.csv run --name minutes -f formulas.tr -i 'r=rank(a)' --bar 1m --fill previous --device scalar
store 61 bars.csv run --name days -f formulas.tr -i 'r=rank(a)' --device scalar
store 61 bars.csv import

"$tickrank" backtest bars.csv -q --db shard.db --shard 1/2 --device scalar \
    --score 'ret(close,w)' --top 1 --param w=1:4 --cost-bps 5 --walk-forward 10:5

PYTHONPATH=$build/python "${PYTHON:-python3}" - "$tickrank" <<'END'
import signal, subprocess, sys, time
from pathlib import Path
import pyarrow.csv, tickrank, zmq

formulas = Path("formulas.tr").read_text() + "r = rank(a)"
engine = tickrank.Engine(formulas, bar="1m", device="scalar")
engine.push(pyarrow.csv.read_csv("ticks.csv")[:139])
Path("engine.state").write_bytes(engine.save())

def journaled(db):
    listing = subprocess.run([sys.argv[1], "run", f"{db}.journal"], capture_output=True)
    return listing.stdout.count(b"\n") - 1

def feed_live(db, options, begin, end, ending):
    feed = zmq.Context.instance().socket(zmq.PUSH)
    port = feed.bind_to_random_port("tcp://127.0.0.1")
    live = subprocess.Popen(
        [sys.argv[1], "live", "--from", f"tcp://127.0.0.1:{port}", "--socket=pull", f"--db={db}",
         *options, "--bar=1m", "--checkpoint=1h", "--device=scalar"]
    )
    for tick in Path("ticks.csv").read_text().splitlines()[1:][begin:end]:
        feed.send_string(tick)
    while journaled(db) < end:
        time.sleep(0.5)
    live.send_signal(ending)
    live.wait()

for part in [(0, 70, signal.SIGTERM), (70, 139, signal.SIGKILL)]:
    feed_live("live.db", ["-f", "formulas.tr", "-ir=rank(a)"], *part)
for part in [(0, 120, signal.SIGTERM), (120, 139, signal.SIGKILL)]:
    for name in ("entries", "ranks"):
        feed_live(f"{name}.db", ["-f", "paper.tr", *Path(f"{name}.txt").read_text().split()], *part)
END

rm -f ./*.db-lock-*

# Small pages keep the samples small. Their size is no part of the format.
for db in *.db; do
    sqlite3 "$db" 'PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM' > /dev/null
done
