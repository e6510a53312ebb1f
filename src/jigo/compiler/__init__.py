"""Expressions to fused vector loops in LLVM, and the cache of kernels."""
