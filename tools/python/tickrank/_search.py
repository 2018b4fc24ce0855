"""search."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._errors import UsageError
from ._frames import Frame, FrameKind, is_frame
from ._jobs import run_study
from ._options import Formulas, SearchOptions, to_settings
from ._results import Views

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class Search(Views):
    """A frame for each view of a search. `finalists` is the main one."""

    finalists: Frame
    summary: Frame
    ic: Frame = field(repr=False)
    tried: Frame = field(repr=False)
    devices: tuple[str, ...]
    """The device that did each shard."""


def check_shard(options: Mapping[str, Any], of_frame: bool) -> None:
    if of_frame and options.get("shard") is not None:
        raise UsageError(
            "a search's shards need a file, which 'tickrank merge' reads again; "
            "save the frame as Parquet, or give tickrank.search a client"
        )


def search(
    data: Any,
    formulas: Formulas | None = None,
    *,
    frame: FrameKind | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **options: Unpack[SearchOptions],
) -> Search:
    """Evolves formulas that predict returns, and tests the best, as `tickrank search` does.

    It may build on `formulas`, and returns none that is like one of them. With a dask.distributed
    `client`, the islands evolve on its workers in `shards` parts.
    """
    settings = to_settings(formulas, options, SearchOptions)
    check_shard(options, is_frame(data) and client is None)
    return Search._of(*run_study("search", data, settings, frame, client, shards))
