"""Expressions to fused vector loops in LLVM, and the cache of kernels."""

from jigo.compiler.kernel import Kernel, compile_kernel
from jigo.compiler.products import with_products
from jigo.compiler.steps import has_waiting_steps
