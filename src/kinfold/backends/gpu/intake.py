"""From what the caller gave to rows on a card, and from results back to the caller's kind of array."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from kinfold.backends.cpu.prepare import as_matrix, check_shape, checked_weights
from kinfold.backends.gpu.card import find_card, to_card, to_numpy
from kinfold.backends.gpu.storage import Storage
from kinfold.backends.kinds import is_on_gpu, on_host
from kinfold.errors import InputError


def _as_floats(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.layout != torch.strided or tensor.is_complex():
        raise InputError(f"The GPU takes dense real numbers, not a {tensor.layout} tensor of {tensor.dtype}.")
    check_shape(tuple(tensor.shape))
    single = tensor.is_floating_point() and tensor.itemsize <= 4
    return tensor.to(torch.float32 if single else torch.float64).contiguous()


def _from_cupy(array: Any) -> torch.Tensor:
    # PyTorch aborts the process on a negative stride, which CuPy allows.
    return torch.from_dlpack(array if min(array.strides, default=0) >= 0 else array.copy(order="C"))


def take_in(data: Any, weights: Any, device: str) -> tuple[Storage, Callable[[torch.Tensor], Any]]:
    """The rows, and the way to hand over results. Data already on a card stays on that one."""
    hand_over: Callable[[torch.Tensor], Any]
    if hasattr(data, "tocsr"):
        raise InputError("The GPU takes dense rows, not a sparse matrix. Use the device 'cpu' with SciPy's.")
    if is_on_gpu(data):
        is_tensor = isinstance(data, torch.Tensor)
        values = _as_floats(data.detach() if is_tensor else _from_cupy(data))
        card = find_card(f"cuda:{values.device.index or 0}")
        if device not in ("cpu", "cuda") and find_card(device) != card:
            raise InputError(f"The data is on {card}, not on {device!r}. Move it, or use the device 'cuda'.")
        storage = Storage.of(values, card)
        hand_over = torch.Tensor.detach if is_tensor else sys.modules["cupy"].from_dlpack
    else:
        card = find_card(device)
        storage, hand_over = Storage.of(as_matrix(data), card), to_numpy
    if weights is None:
        return storage, hand_over
    weights = to_card(checked_weights(on_host(weights), len(storage.values)), card)
    return replace(storage, weights=weights), hand_over
