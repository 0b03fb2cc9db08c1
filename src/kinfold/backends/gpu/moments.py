"""One pass over the columns, which gives their variance and the integer units of the clusters' sums."""

import math
from typing import NamedTuple

import numpy as np
import torch
from triton import cdiv

from kinfold.backends.gpu import layout
from kinfold.backends.gpu.card import launch, to_card, to_host
from kinfold.backends.gpu.measuring import column_moments
from kinfold.backends.gpu.storage import Storage

_TOP_BIT = 62
_KEPT_BITS = {torch.float32: 28, torch.float64: 52}  # of a typical value of the lightest row


class Moments(NamedTuple):
    variance: float  # the columns' mean, without weights
    units: torch.Tensor  # see stepping.Sums
    limbs: int


def measure_moments(storage: Storage) -> Moments | None:
    """None if a value is not finite."""
    (n, d), card, parts = storage.values.shape, storage.card, []
    for _, block in storage.blocks():
        count = len(block.cells)
        segment = max(layout.segment_rows(count, card), cdiv(count, 2048))
        out = torch.empty(cdiv(count, segment), 3, d, dtype=torch.float64, device=card)
        launch(
            column_moments,
            card,
            len(out),
            block,
            storage.frame,
            out,
            count,
            segment,
            **layout.streaming(d, 1024),
        )
        parts.append(torch.cat([out[:, :2].sum(0), out[:, 2:].amax(0), storage.typical[1][None]]))
    sums, squares, peaks, spreads = to_host(torch.stack(parts)).swapaxes(0, 1)
    if not np.isfinite(squares.sum()):
        return None
    variance = float((squares.sum(0) / n - np.square(sums.sum(0) / n)).mean())

    total, lightest = float(n), 1.0
    if (weights := storage.weights) is not None:
        total, lightest = torch.stack([weights.sum(), weights.where(weights > 0, math.inf).min()]).tolist()
    # No sum can overflow the first limb. Further limbs are added until the least that matters is resolved.
    peaks, spreads = np.append(peaks.max(0), 1.0), np.append(spreads[0], 1.0)
    top, bottom = np.frexp(peaks)[1], np.frexp(np.where(spreads > 0, spreads, peaks))[1]
    exponents = np.minimum(_TOP_BIT - math.frexp(total)[1] - top, 1000)
    missing = _KEPT_BITS[storage.dtype] - (exponents + bottom + math.frexp(lightest)[1]).min()
    step = _TOP_BIT - n.bit_length()
    units = to_card(np.ldexp(1.0, np.append(exponents, step)), card)
    return Moments(variance, units, 1 + max(0, math.ceil(missing / step)))
