"""Totals and draws by mass. Masses become integers first, since a card's float scans vary by run."""

import torch

_COPIES = 256


def _whole(masses: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Integers in proportion, whose total float64 holds exactly; and the mass of 1."""
    unit = (masses.sum() * 2.0**-52).clamp(min=1e-300)
    return (masses / unit).ceil_().long(), unit


def totals_by_label(masses: torch.Tensor, labels: torch.Tensor, k: int) -> torch.Tensor:
    whole, unit = _whole(masses)
    copies = max(1, _COPIES * 16 // k)  # atomics on one address wait for each other
    places = torch.arange(len(labels), dtype=torch.int32, device=labels.device) % copies * k + labels
    return whole.new_zeros(copies * k).index_add_(0, places, whole).view(copies, k).sum(0) * unit


def running_mass(masses: torch.Tensor) -> torch.Tensor:
    return _whole(masses)[0].cumsum(0)


def draw_by_mass(running: torch.Tensor, uniforms: torch.Tensor) -> torch.Tensor:
    marks = (uniforms * running[-1]).long()
    return torch.searchsorted(running, marks, right=True).clamp_(max=len(running) - 1)


def draw_in_clusters(
    masses: torch.Tensor, labels: torch.Tensor, clusters: torch.Tensor, uniforms: torch.Tensor
) -> torch.Tensor:
    """One row of each of these clusters, which must have some mass."""
    ordered, order = labels.sort(stable=True)
    running = torch.nn.functional.pad(_whole(masses)[0][order].cumsum(0), (1, 0))
    low, high = running[torch.searchsorted(ordered, torch.stack([clusters, clusters + 1]).int())]
    marks = low + (uniforms * (high - low)).long()
    return order[torch.searchsorted(running[1:], marks, right=True).clamp_(max=len(masses) - 1)]
