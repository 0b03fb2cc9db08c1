"""Finding the card, and moving arrays to and from it."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import torch
import triton

from kinfold.arrays import Array
from kinfold.backends.threads import run_all, thread_count
from kinfold.errors import InputError

_OLDEST = (8, 0)  # the compute capability that Triton supports
_PIECE_BYTES = 1 << 26
_RECORDING = Lock()  # PyTorch records one graph at a time


def find_card(name: str) -> torch.device:
    """The card called "cuda" or "cuda:N". Under Triton's interpreter, the CPU stands in for it."""
    if triton.knobs.runtime.interpret:
        return torch.device("cpu")
    count = torch.cuda.device_count() if torch.version.cuda and torch.cuda.is_available() else 0
    if not count:
        cause = "no NVIDIA GPU with a working driver was found"
        cause = cause if torch.version.cuda else f"PyTorch {torch.__version__} was built without CUDA"
        raise InputError(f"Cannot run on {name!r}: {cause}. Use the device 'cpu' instead.")
    index = torch.cuda.current_device() if name == "cuda" else int(name[5:])
    if index >= count:
        raise InputError(f"Cannot run on {name!r}: the last GPU here is 'cuda:{count - 1}'.")
    if torch.cuda.get_device_capability(index) < _OLDEST:
        model = torch.cuda.get_device_name(index)
        raise InputError(
            f"Cannot run on the {model}: it predates Ampere (2020). Use the device 'cpu' instead."
        )
    return torch.device("cuda", index)


@cache
def processors(card: torch.device) -> int:
    return torch.cuda.get_device_properties(card).multi_processor_count if card.type == "cuda" else 1


@cache
def is_roomy(card: torch.device) -> bool:
    """Whether a program gets over 200 kB of shared memory, as on Hopper."""
    return card.type == "cuda" and torch.cuda.get_device_properties(card).shared_memory_per_block_optin > 2e5


def free_bytes(card: torch.device) -> int:
    """What can still be allocated, within the share that the process has set itself."""
    if card.type != "cuda":
        return 1 << 40
    (free, total), used = torch.cuda.mem_get_info(card), torch.cuda.memory_allocated(card)
    allowed = int(total * torch.cuda.get_per_process_memory_fraction(card))
    return min(free + torch.cuda.memory_reserved(card), allowed) - used


def launch(kernel: Any, card: torch.device, programs: int, *arguments: Any, **options: Any) -> None:
    """Triton launches on the current card, whichever one holds the tensors."""
    with torch.cuda.device(card.index if card.type == "cuda" else -1):
        kernel[(programs,)](*arguments, **options, enable_fp_fusion=True)


def recorded(launches: Callable[[], None], card: torch.device) -> Callable[[], None]:
    """The same launches at a fraction of the host's time. They must have run before, and not allocate."""
    if card.type != "cuda":
        return launches
    graph = torch.cuda.CUDAGraph()
    with _RECORDING, torch.cuda.stream(torch.cuda.Stream(card)):
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            launches()
        finally:
            graph.capture_end()
    return graph.replay


def to_card(array: Array, card: torch.device) -> torch.Tensor:
    """A copy. A large one goes through page-locked pieces, which threads fill while the last one travels."""
    if array.nbytes < _PIECE_BYTES // 16 or card.type != "cuda":
        return torch.from_numpy(np.array(array, order="C")).to(card)
    out = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device=card)
    step, stream = max(1, _PIECE_BYTES * len(array) // array.nbytes), torch.cuda.current_stream(card)
    for start in range(0, len(array), step):
        part = array[start : start + step]
        piece = torch.empty(part.shape, dtype=out.dtype, device="cpu", pin_memory=True)
        shares = zip(*(np.array_split(side, thread_count()) for side in (piece.numpy(), part)), strict=True)
        run_all(lambda pair: np.copyto(*pair), list(shares))
        stream.synchronize()  # or pieces would pile up
        out[start : start + step].copy_(piece, non_blocking=True)
    return out


def to_numpy(tensor: torch.Tensor) -> Array:
    """A copy for the caller to keep."""
    return tensor.to("cpu", copy=True).numpy()


def to_host(tensor: torch.Tensor) -> Array:
    """A copy for passing use, in page-locked memory where that arrives several times sooner."""
    if not (tensor.is_cuda and 1 << 16 < tensor.nbytes <= _PIECE_BYTES // 2):
        return to_numpy(tensor)
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True).copy_(tensor).numpy()
