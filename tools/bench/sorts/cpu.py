"""Times `rank` on the CPU beside NumPy's argsort, and checks it against SciPy's rankdata."""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

VALUES = 1 << 21
RUNS, TURNS = 7, 4


def time_ours(program: str, device: str, values: NDArray[np.float64]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        given, ranks = Path(folder, "values"), Path(folder, "ranks")
        values.tofile(given)
        printed = subprocess.check_output([program, device, str(values.shape[1]), given, ranks])
        if not np.array_equal(np.fromfile(ranks), rankdata(values, axis=1).ravel()):
            sys.exit(f"the ranks differ on {device}")
    return float(printed)


def print_row(program: str, name: str, values: NDArray[np.float64]) -> None:
    # In turns, so that a busy neighbour slows all alike.
    turns = [
        [
            min(timeit.repeat(lambda: np.argsort(values, axis=1), number=1, repeat=RUNS)),
            *(time_ours(program, device, values) for device in ("scalar", "cpu")),
        ]
        for _ in range(TURNS)
    ]
    peer, *ours = np.min(turns, axis=0) / values.size * 1e9
    cells = [f"`rank`, {name}, {values.shape[1]:,} symbols", f"{peer:.1f}"]
    cells += [f"{own:.1f} | {peer / own:.2f}x" for own in ours]
    print(f"| {' | '.join(cells)} |", flush=True)


def main(program: str) -> None:
    print(
        f"\n`rank` beside NumPy {np.__version__}'s argsort, which has one thread, as `scalar` does."
    )
    print(f"Nanoseconds a value, best of {RUNS * TURNS} runs.\n")
    print("| values | argsort | scalar | ratio | cpu | its ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    returns = 0.01 * np.random.default_rng(1).standard_t(2, VALUES)
    for symbols in (32, 512, 4096, 65536):
        print_row(program, "heavy-tailed returns", returns.reshape(-1, symbols))
    print_row(program, "many ties", np.round(returns * 3000).reshape(-1, 4096))
    crowded = (1 + 1e-9 * returns).reshape(-1, 4096)
    crowded[:, 7] = -1e300
    print_row(program, "one outlier", crowded)


if __name__ == "__main__":
    main(sys.argv[1])
