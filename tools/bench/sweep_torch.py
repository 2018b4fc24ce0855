"""1,000 crossover pairs over 4,096 symbols x 4,096 bars on a GPU, beside PyTorch.

Both start with the prices on the device, work in doubles, compute each average once, pay costs on
drifted weights, and bring back the same six statistics for each pair. Compiling is not timed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

try:
    import torch
except ImportError:
    torch = None

FAST = range(2, 51, 2)
SLOW = range(55, 251, 5)
FIRST_SIGNAL = SLOW[-1] - 1
COST_BPS = 5
PAIRS_AT_ONCE = 8

Array = Any


def make_cents(bars: int, symbols: int) -> Array:
    steps = np.random.default_rng(1).normal(0, 0.01, (bars, symbols))
    return np.maximum(10000 * np.exp(steps.cumsum(axis=0)), 1).round().astype(np.int32)


def run_tickrank(binary: str, device: str, cents: Array) -> tuple[list[float], Array]:
    settings = ["signal", "sma(close,f) > sma(close,s)", "cost-bps", str(COST_BPS)]
    for name, windows in (("f", FAST), ("s", SLOW)):
        settings += ["param", f"{name}={windows[0]}:{windows[-1]}:{windows.step}"]
    with tempfile.NamedTemporaryFile() as file:
        cents.tofile(file.name)
        command = [binary, device, file.name, str(cents.shape[1]), str(FIRST_SIGNAL), *settings]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return [float(word) for word in lines[0].split()], np.loadtxt(lines[1:])


def trade(fast: Array, slow: Array, change: Array) -> tuple[Array, Array]:
    """Each bar's growth and turnover. `slow` stacks several averages; time is the next axis."""
    long = fast > slow
    held, wanted = long[:, :-1], long[:, 1:]
    symbols = change.shape[-1]
    level = 1 + torch.where(held, change, 0).sum(-1, keepdim=True) / symbols
    traded = (torch.where(wanted, level, 0) - torch.where(held, 1 + change, 0)).abs().sum(-1)
    return level[..., 0], traded / (symbols * level[..., 0])


def run_torch(cents: Array, step: Callable[[Array, Array, Array], tuple[Array, Array]]) -> Array:
    bars = len(cents)
    sums = torch.nn.functional.pad(cents.cumsum(0, dtype=torch.float64), (0, 0, 1, 0))

    def averages(windows: range) -> Array:
        """Row 0 comes before the first signal, and so holds nothing."""
        out = sums.new_zeros((len(windows), bars - FIRST_SIGNAL, cents.shape[1]))
        for rows, n in zip(out[:, 1:], windows, strict=True):
            torch.sub(sums[FIRST_SIGNAL + 1 : -1], sums[FIRST_SIGNAL + 1 - n : -1 - n], out=rows)
            rows /= sums.new_tensor(n)
        return out

    prices = cents[FIRST_SIGNAL:].double()
    change = prices[1:] / prices[:-1] - 1
    slow = averages(SLOW).split(PAIRS_AT_ONCE)
    parts = [step(fast, part, change) for fast in averages(FAST) for part in slow]
    level, turnover = (torch.cat(column) for column in zip(*parts, strict=True))

    growth = level * (1 - COST_BPS / 1e4 * turnover)
    growth[:, 1] *= growth[:, 0]
    gains, equity = growth[:, 1:] - 1, growth[:, 1:].cumprod(1)
    downside = gains.clamp(max=0).square().mean(1).sqrt()
    drawdown = (equity / equity.cummax(1).values.clamp(min=1)).amin(1) - 1
    statistics = [equity[:, -1], gains.mean(1), gains.std(1), downside, drawdown, turnover.sum(1)]
    return torch.stack(statistics, 1).cpu().numpy()


def best_of(count: int, work: Callable[..., Array], *arguments: Array) -> tuple[float, Array]:
    answer = work(*arguments)
    seconds = []
    for _ in range(count):
        start = time.perf_counter()
        work(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--symbols", type=int, default=4096)
    parser.add_argument("--bars", type=int, default=4096)
    options = parser.parse_args()
    if torch is None or (options.device == "gpu" and not torch.cuda.is_available()):
        print("Skipped the sweep on a GPU: it needs PyTorch with CUDA.", file=sys.stderr)
        return

    cents = make_cents(options.bars, options.symbols)
    (setup, ours, portfolios), answer = run_tickrank(options.binary, options.device, cents)
    on_device = torch.from_numpy(cents).to("cuda" if options.device == "gpu" else "cpu")
    where = torch.cuda.get_device_name() if options.device == "gpu" else "the CPU"
    size = f"{options.symbols:,} symbols x {options.bars:,} bars"
    print(f"\n1,000 crossover pairs, {size}, on {where}\n")
    print("| | ms | ratio |\n|---|---|---|")
    print(f"| tickrank ({portfolios * 1e3:.1f} ms of it in portfolios) | {ours * 1e3:.1f} | |")
    for name, step in (("PyTorch", trade), ("PyTorch, torch.compile", torch.compile(trade))):
        seconds, theirs = best_of(2, run_torch, on_device, step)
        np.testing.assert_allclose(answer, theirs, rtol=1e-9, atol=1e-14)
        print(f"| {name} | {seconds * 1e3:.1f} | {seconds / ours:.1f}x |", flush=True)
    print(f"\nLaying the bars out and sending them took tickrank {setup * 1e3:.0f} ms more, once.")


if __name__ == "__main__":
    main()
