"""A matrix that the card reads: all at once if it fits there, and otherwise block by block from the host."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from triton import cdiv

from kinfold.arrays import Array
from kinfold.backends.gpu import layout
from kinfold.backends.gpu.card import free_bytes, launch, to_card, to_host
from kinfold.backends.gpu.screening import halve
from kinfold.backends.gpu.tiles import Block, Frame, Halves
from kinfold.errors import InputError

_STATE_BYTES = 64  # a row, at the peak of a search
_BLOCK_BYTES = 1 << 29
_TYPICAL_ROWS = 1023


@dataclass(frozen=True, eq=False)
class Storage:
    values: torch.Tensor | Array
    card: torch.device
    weights: torch.Tensor | None = None
    factors: torch.Tensor | None = None

    @classmethod
    def of(cls, values: torch.Tensor | Array, card: torch.device) -> "Storage":
        """A host array is copied to the card if that leaves room to work."""
        if not isinstance(values, np.ndarray):
            return cls(values, card)
        free, state = free_bytes(card), _STATE_BYTES * len(values)
        if state > free:
            raise InputError(
                f"{len(values):,} rows need {state / 1e9:.1f} GB on the GPU for their labels and bounds, and "
                f"{free / 1e9:.1f} GB are free. Free some of its memory, or use the device 'cpu'."
            )
        return cls(to_card(values, card) if values.nbytes + state < 0.7 * free else values, card)

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32 if self.values.itemsize == 4 else torch.float64

    def _block(self, rows: slice | torch.Tensor) -> Block:
        if isinstance(self.values, np.ndarray):
            cells = to_card(self.values[rows if isinstance(rows, slice) else to_host(rows)], self.card)
        else:
            cells = self.values[rows]
        return Block(cells, *(None if part is None else part[rows] for part in (self.factors, self.weights)))

    def take(self, indices: torch.Tensor) -> torch.Tensor:
        """These rows as the kernels see them."""
        block = self._block(indices)
        return block.cells if block.factors is None else block.cells * block.factors[:, None]

    def blocks(self, extra_bytes: int = 0) -> Iterator[tuple[slice, Block]]:
        """A block is bounded if it comes from the host, or if the caller needs `extra_bytes` for each row."""
        n, d = self.values.shape
        size = extra_bytes + (d * self.values.itemsize if isinstance(self.values, np.ndarray) else 0)
        step = max(1, self._block_bytes // size // 64) * 64 if size else n
        for start in range(0, n, step):
            rows = slice(start, min(n, start + step))
            yield rows, self._block(rows)

    @cached_property
    def _block_bytes(self) -> int:
        return min(_BLOCK_BYTES, free_bytes(self.card) // 8)

    @cached_property
    def typical(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Of a few rows: each column's median, and how far the values that differ from it usually do."""
        n = len(self.values)
        some = self.take(torch.arange(0, n, cdiv(n, _TYPICAL_ROWS), device=self.card)).T.contiguous()
        origin = some.sort().values[:, some.shape[1] // 2].nan_to_num(0.0, 0.0, 0.0).contiguous()
        gaps = (some - origin[:, None]).abs().sort(descending=True).values
        middle = (gaps > 0).sum(1, keepdim=True) // 2
        return origin, gaps.gather(1, middle)[:, 0].nan_to_num(0.0, 0.0)

    @cached_property
    def frame(self) -> Frame:
        origin, spreads = self.typical
        exponent = torch.frexp(spreads.amax(0, keepdim=True)).exponent.clamp(-120, 120)
        return Frame(origin, ((127 - exponent) << 23).view(torch.float32).to(self.dtype))

    def _halve(self, block: Block) -> Halves:
        (n, d), card = block.cells.shape, self.card
        padded = layout.padded_columns(d)
        values = torch.empty(n, padded, dtype=torch.float16, device=card)
        halves = Halves(values, torch.empty(n, dtype=torch.float32, device=card))
        launch(halve, card, cdiv(n, 16), block, self.frame, halves, n, d, padded, 16)
        return halves

    @cached_property
    def lasting(self) -> tuple[slice, Block, Halves | None] | None:
        """All that the screen reads, if it can stay on the card."""
        n, d = self.values.shape
        if isinstance(self.values, np.ndarray):
            return None
        if d <= layout.LONG_ROW:
            return *next(self.blocks()), None
        if n * (2 * layout.padded_columns(d) + _STATE_BYTES) > 0.6 * free_bytes(self.card):
            return None
        rows, block = next(self.blocks())
        return rows, block, self._halve(block)

    def for_screen(self) -> Iterator[tuple[slice, Block, Halves | None]]:
        """Blocks, with a float16 copy where the rows are long."""
        d = self.values.shape[1]
        if self.lasting:
            yield self.lasting
            return
        for rows, block in self.blocks(2 * d if d > layout.LONG_ROW else 0):
            yield rows, block, self._halve(block) if d > layout.LONG_ROW else None

    def subset(self, indices: torch.Tensor, weights: torch.Tensor) -> "Storage":
        if isinstance(self.values, np.ndarray):
            picked = Storage.of(self.values[to_host(indices)], self.card)
        else:
            picked = Storage(self.values[indices], self.card)
        return replace(
            picked, weights=weights, factors=None if self.factors is None else self.factors[indices]
        )
