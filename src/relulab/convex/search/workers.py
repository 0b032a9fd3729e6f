"""The threads of a search. Work is cut into the same pieces whatever their number, so results do not depend on it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """``checkpoint`` is called before each piece, and may raise to abandon the search."""

    threads: int = 1
    checkpoint: Callable[[], None] = lambda: None

    def map(self, function: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
        def run(piece: Piece) -> Result:
            self.checkpoint()
            return function(piece)

        if self.threads == 1 or len(pieces) < 2:
            return [run(piece) for piece in pieces]
        pool = ThreadPoolExecutor(self.threads)
        try:
            return list(pool.map(run, pieces))
        finally:
            pool.shutdown(cancel_futures=True)
