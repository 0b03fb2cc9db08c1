"""One run's arrays on the card, and the launches that make a pass of them."""

from collections.abc import Callable

import numpy as np
import torch
from triton import cdiv, next_power_of_2

from kinfold.arrays import Array
from kinfold.backends.gpu import layout, screening, stepping
from kinfold.backends.gpu.card import launch, recorded, to_card, to_host
from kinfold.backends.gpu.moments import Moments
from kinfold.backends.gpu.storage import Storage
from kinfold.backends.gpu.tiles import DONE, FAR, STATUS_SIZE, Centers, Halves, Marks
from kinfold.backends.protocol import Pace

_RECORDED_STEPS = 4  # fewer would not repay the recording
_MOST_AHEAD = 16  # steps that are queued without looking; those after the last cost a few microseconds


class Passes:
    """Without moments, a pass only labels."""

    def __init__(self, storage: Storage, k: int, unit: bool, moments: Moments | None) -> None:
        (n, d), card = storage.values.shape, storage.card
        self._storage, self._k, self._unit, self._moments = storage, k, unit, moments

        def zeros(*shape: int, dtype: torch.dtype = torch.float64) -> torch.Tensor:
            return torch.zeros(shape, dtype=dtype, device=card)

        lanes = cdiv(k, layout.MOST_LANES) * layout.MOST_LANES
        squares, slack, drift = zeros(3, lanes, dtype=torch.float32)
        halves = Halves(zeros(lanes, layout.padded_columns(d), dtype=torch.float16), squares.fill_(FAR.value))
        self.centers = Centers(zeros(k, d), halves, slack, drift)
        self.aims, self._status = stepping.Aims(zeros(k, d), zeros(k), zeros(k)), zeros(STATUS_SIZE)
        labels = zeros(n, dtype=torch.int32)
        counted = torch.full_like(labels, -1) if moments else labels
        self.marks = Marks(labels, zeros(n, dtype=torch.float32), counted, torch.empty_like(labels))
        if moments:
            shape = moments.limbs, layout.copies_of_sums(k, d), k, cdiv(d + 1, 4) * 4
            self._sums = stepping.Sums(zeros(*shape, dtype=torch.int64), moments.units)
        self._replay: Callable[[], None] | None = None

    def run(self, centers: Array, pace: Pace) -> Array:
        """Assign to these centers and step as far as the pace allows. Returns the status."""
        storage, status = self._storage, np.zeros(STATUS_SIZE)
        status[: len(pace)] = pace
        self._status.copy_(torch.from_numpy(status))
        self.aims.targets.copy_(to_card(np.asarray(centers, np.float64), storage.card))
        launched, wanted = 0, 1
        if storage.lasting and not self._replay and pace.steps >= _RECORDED_STEPS:
            self._launch()
            launched, self._replay = 1, recorded(self._launch, storage.card)
        while True:
            if self._replay:
                wanted = min(pace.steps + 1 - launched, max(launched, 5), _MOST_AHEAD)
            for _ in range(wanted):
                (self._replay or self._launch)()
            launched, status = launched + wanted, to_host(self._status)
            if status[DONE.value] or not self._moments:
                return status

    def _launch(self) -> None:
        storage, k, centers, status = self._storage, self._k, self.centers, self._status
        card, frame, d = storage.card, storage.frame, storage.values.shape[1]
        launch(stepping.place, card, k, self.aims, frame, centers, status, d, layout.padded_columns(d))
        for span, block, halves in storage.for_screen():
            n, marks = len(block.cells), Marks(*(part[span] for part in self.marks))
            segment = layout.segment_rows(n, card)
            programs, shared = cdiv(n, segment), (marks, status, n, k, segment)
            seen = block, halves, frame, centers
            launch(screening.screen, card, programs, *seen, *shared, **layout.screening(d, k, card))
            launch(screening.settle, card, programs, *seen, *shared, **layout.settling(d, k))
            if self._moments:
                limbs, copies, _, width = self._sums.digits.shape
                tiles = layout.streaming(d, 1024) | {"WIDTH": width, "LIMBS": limbs}
                launch(stepping.tally, card, programs, block, frame, self._sums, *shared, copies, **tiles)
        if self._moments:
            limbs, copies, _, width = self._sums.digits.shape
            sizes = d, width, limbs, copies, min(next_power_of_2(d), 2048 // copies, 256)
            launch(stepping.aim, card, k, self._sums, frame, centers, self.aims, status, *sizes, self._unit)
            launch(stepping.decide, card, 1, self.aims, status, k)
