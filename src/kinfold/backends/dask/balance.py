"""Which partitions to move, when Dask has left most of them on a few workers.

Its scheduler would even out the work by stealing tasks, but pruning state and direct calls keep each pass
where the partitions lie.
"""

from collections.abc import Sequence

_WORTH_MOVING = 1 << 24  # bytes off the busiest thread


def moves_for(
    homes: Sequence[str], nbytes: Sequence[int], threads: dict[str, int], rooms: dict[str, float]
) -> dict[int, str]:
    """New homes by partition. Only workers within their room, in bytes, give or take any."""
    held = dict.fromkeys(threads, 0)
    for home, size in zip(homes, nbytes, strict=True):
        if home in held:
            held[home] += size
    held = {worker: size for worker, size in held.items() if size <= rooms[worker]}

    def load(worker: str, more: int = 0) -> float:
        return (held[worker] + more) / threads[worker]

    moves, before = {}, max(map(load, held), default=0.0)
    fair = sum(held.values()) / max(1, sum(threads[worker] for worker in held))
    for number, (home, size) in enumerate(zip(homes, nbytes, strict=True)):
        if home in held and load(home) > fair:
            idlest = min(held, key=load)
            if load(idlest, size) < load(home) and held[idlest] + size <= rooms[idlest]:
                held[home], held[idlest], moves[number] = held[home] - size, held[idlest] + size, idlest
    saved = before - max(map(load, held), default=0.0)
    return moves if saved >= max(_WORTH_MOVING, before / 5) else {}
