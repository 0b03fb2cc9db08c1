"""One colour and one marker for each cluster, the same in every part of a report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.explain.result import NOISE, Cluster
from kinfold.explain.wording import shorten

INK, SOFT, LINE, GREY = "#1c2430", "#566170", "#e6e9ed", "#a3abb5"
# Okabe and Ito's colours, then some of Paul Tol's: both sets were made for colour-blind readers.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#e3d534", "#882255", "#222222"),
)
# No more colours can be told apart, so further clusters take them again with another marker.
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "star")
EFFECT_SCALE = ("#d49a52", "#ffffff", "#4fb0a5")  # brown to teal survives every common colour blindness
LEVEL_SHADES = ("#33404f", "#c5ccd5", "#7d8a9a", "#e4e8ec", "#566372", "#a3adba")


@dataclass(frozen=True)
class Look:
    tag: str  # what stands for the cluster along an axis
    name: str
    colour: str
    symbol: str

    @property
    def label(self) -> str:
        return f"{self.tag} · {self.name}" if self.tag.isdecimal() else self.name

    @property
    def ink(self) -> str:
        return ink_on(self.colour)


def looks_of(groups: Sequence[Cluster], longest_name: int = 100) -> dict[int, Look]:
    """Colour by id, so that a cluster kept through a refit keeps its colour; later ids fill the gaps."""
    ids = {group.id for group in groups}
    spare = (slot for slot in range(len(groups) + len(COLOURS)) if slot not in ids or slot >= len(COLOURS))
    looks = {}
    for group in groups:
        slot = group.id if group.id < len(COLOURS) else next(spare)
        lap, place = divmod(slot, len(COLOURS))
        style = (GREY, "x") if group.id == NOISE else (COLOURS[place], _SYMBOLS[lap % len(_SYMBOLS)])
        looks[group.id] = Look(
            "noise" if group.id == NOISE else str(group.id), shorten(group.name, longest_name), *style
        )
    return looks


def effect_colour(effect: float) -> str:
    """Shade an effect size, from -1 to 1."""
    end = _channels(EFFECT_SCALE[2 if effect > 0 else 0])
    return "#" + "".join(f"{round(255 + (channel - 255) * min(1, abs(effect))):02x}" for channel in end)


def ramp(count: int) -> list[str]:
    """Shades from light to dark, for levels that have an order."""
    steps = np.linspace(_channels(LEVEL_SHADES[3]), _channels(LEVEL_SHADES[0]), count).astype(np.uint8)
    return [f"#{step.tobytes().hex()}" for step in steps]


def faded(colour: str, opacity: float) -> str:
    return "rgba({},{},{},{})".format(*_channels(colour), opacity)


def ink_on(colour: str) -> str:
    """Return black or white, whichever reads better on the colour."""
    luminance = np.dot((np.array(_channels(colour)) / 255) ** 2.2, (0.2126, 0.7152, 0.0722))
    return "#000" if luminance > 0.18 else "#fff"


def _channels(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))
