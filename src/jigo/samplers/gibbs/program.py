"""A sweep as a small program: a table of instructions over one chain's memory.

The memory starts with the state. Then come room for a step's work, the widths that slices have
learnt, and each kernel's scratch.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from jigo.records import record
from jigo.samplers.kernel import Target
from jigo.samplers.vectors import padded


class Action(IntEnum):
    """What an instruction does once its `first` kernel has read the state and written to the work."""

    AFFINE = 0  # the kernel also reads standard Normals, after the state, and writes the new values
    GAMMA = 1  # it writes shapes, then rates
    INVERSE_GAMMA = 2
    BETA = 3  # it writes each a, then each b
    DIRICHLET = 4
    SLICE = 5  # it writes what the `local` kernel reads after the moving elements
    ENUMERATE = 6


@record
class Instruction:
    """New values for `size` elements of the state, from `at` on.

    `local` gives their log density. With `colours`, it writes that of each element, and the elements of
    one colour move together. Without, it returns one for all, and they move in turn.
    """

    action: Action
    at: int
    size: int
    first: Target | None
    local: Target | None = None
    colours: np.ndarray | None = None
    count: int = 0  # of outcomes, of shares, or of a slice's proposals
    stride: int = 1  # between one share and the next
    lowest: int = 0  # outcome
    whole: bool = False  # whether a slice moves through whole numbers
    least_width: float = 0.0


_NUMBERS = ("action", "at", "size", "count", "stride", "lowest", "whole")
ROW = np.dtype(
    [
        *((name, np.int64) for name in (*_NUMBERS, "reads", "groups", "together", "widths", "held")),
        *((f"{kernel}_{part}", np.int64) for kernel in ("first", "local") for part in ("code", "data", "scratch")),
        ("least_width", np.float64),
    ]
)
LISTS = 8  # of the moving elements' length, that a step may keep in its work


class Program:
    """`members` lists, for each instruction, its colours in turn: how many elements, and then which."""

    def __init__(self, instructions: Sequence[Instruction], dimension: int) -> None:
        self.dimension, self.rows = dimension, np.zeros(len(instructions), ROW)
        inputs = [max(_dimension(each.first) - dimension, _dimension(each.local)) for each in instructions]
        end = padded(dimension + max(n + LISTS * each.size for n, each in zip(inputs, instructions, strict=True)))
        members: list[int] = []
        for row, each, reads in zip(self.rows, instructions, inputs, strict=True):
            for name in (*_NUMBERS, "least_width"):
                row[name] = getattr(each, name)
            row["reads"] = reads
            if each.local:
                row["groups"], row["together"], row["widths"] = len(members), each.colours is not None, end
                end += padded(each.size)
                members += _listed(np.arange(each.size) if each.colours is None else each.colours)
            for name, kernel in (("first", each.first), ("local", each.local)):
                if kernel:
                    row[f"{name}_code"], row[f"{name}_data"], row[f"{name}_scratch"] = kernel.address, kernel.data, end
                    end += padded(kernel.scratch)
        self.members, self.memory = np.array(members, np.int64), end


def _dimension(kernel: Target | None) -> int:
    return kernel.dimension if kernel else 0


def _listed(colours: np.ndarray) -> list[int]:
    """It ends in an empty colour."""
    groups = np.split(np.argsort(colours, kind="stable"), np.cumsum(np.bincount(colours)))
    return [number for group in groups for number in (len(group), *group.tolist())]
