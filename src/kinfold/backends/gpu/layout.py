"""Tile shapes. They follow from the columns and roughly from k, so no new row count compiles anything."""

from typing import Any

import torch
from triton import cdiv, next_power_of_2

from kinfold.backends.gpu.card import is_roomy, processors

LONG_ROW = 256  # a row with more columns does not stay in shared memory while the centers go by
MOST_LANES = 256

Options = dict[str, Any]


def padded_columns(d: int) -> int:
    return max(16, next_power_of_2(d)) if d <= LONG_ROW else cdiv(d, 64) * 64


def segment_rows(n: int, card: torch.device) -> int:
    """Rows to a program: enough to fill tiles when few have work, in enough programs to fill the card."""
    return min(4096, cdiv(n, processors(card) * 8 * 128) * 128) if card.type == "cuda" else 4096


def streaming(d: int, values: int = 2048) -> Options:
    """For kernels that read each value once."""
    columns = min(next_power_of_2(d), 128)
    return {"D": d, "ROWS": min(values // columns, 512), "COLUMNS": columns}


def _products(d: int, k: int, rows: int, lanes: int, warps: int, stages: int) -> Options:
    padded = padded_columns(d)
    return {
        "D": d,
        "PADDED": padded,
        "ROWS": rows,
        "LANES": 16 if k <= 16 else min(lanes, 64 if k <= 64 else MOST_LANES),
        "DEPTH": padded if d <= LONG_ROW else 64,
        "num_warps": warps,
        "num_stages": stages,
    }


def screening(d: int, k: int, card: torch.device) -> Options:
    if d > LONG_ROW:
        return _products(d, k, 128, 256, 8, 4) if is_roomy(card) else _products(d, k, 128, 128, 8, 3)
    if d > 128:
        return _products(d, k, 128, 64, 8, 2) if is_roomy(card) else _products(d, k, 64, 32, 4, 2)
    if d > 32:
        return _products(d, k, 128, 64, 8, 3)
    return _products(d, k, 128 if k <= 16 else 64, 64, 4, 2)


def settling(d: int, k: int) -> Options:
    products = _products(d, k, 64, 128, 4, 3) if d > LONG_ROW else _products(d, k, 64, 64, 4, 1)
    return products | {"COLUMNS": min(next_power_of_2(d), 32)}


def copies_of_sums(k: int, d: int) -> int:
    """Atomics on one address wait for each other, so a few short sums are kept many times over."""
    return 64 if k <= 64 and d <= LONG_ROW else 8 if k * d <= 1 << 16 else 1
