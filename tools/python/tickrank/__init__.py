"""Indicators, ranks and backtests for thousands of symbols, with the bits of `tickrank`."""

from ._engine import Engine
from ._errors import Error, InputWarning, UsageError
from ._jobs import Backtest, Factor, backtest, factor, run
from ._native import VERSION as __version__
from ._subscribe import GapWarning, Message, Subscription, subscribe

__all__ = [
    "Backtest",
    "Engine",
    "Error",
    "Factor",
    "GapWarning",
    "InputWarning",
    "Message",
    "Subscription",
    "UsageError",
    "__version__",
    "backtest",
    "factor",
    "run",
    "subscribe",
]
