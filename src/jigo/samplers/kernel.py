"""The one boundary between a sampler and a model: a C function that gives a log density and its gradient."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from jigo.records import record
from jigo.samplers.compiling import compiled
from jigo.samplers.vectors import shifted, start_of

KernelAddresses = tuple[int, int, int]  # the addresses of the function, of its data and of one chain's scratch


@record
class Target:
    """A density on unconstrained coordinates.

    `address` is that of `double kernel(const double* position, double* gradient, const void* data,
    double* scratch)`, which returns the log density: -inf outside the support, NaN if invalid. Each
    chain has its own `scratch` doubles, zeroed at first and aligned to 64 bytes. The caller keeps the
    code and the data alive.
    """

    address: int
    data: int
    dimension: int
    scratch: int


@intrinsic
def call(context: Any, kernel: Any, position: Any, gradient: Any) -> Any:
    """Call a kernel through its address. As a mere integer, it leaves the caller cacheable."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, data, scratch = (builder.extract_value(arguments[0], i) for i in range(3))
        pointer = arguments[1].type
        function = builder.inttoptr(address, ir.FunctionType(ir.DoubleType(), [pointer] * 4).as_pointer())
        return builder.call(
            function, [*arguments[1:], builder.inttoptr(data, pointer), builder.inttoptr(scratch, pointer)]
        )

    return types.float64(kernel, position, gradient), emit


@compiled
def evaluate(kernel: KernelAddresses, point: np.ndarray) -> float:
    """The log density at `point[0]`. Its gradient goes to `point[1]`."""
    return call(kernel, start_of(point), shifted(start_of(point), point.shape[1]))
