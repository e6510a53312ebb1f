"""The special functions on vector registers. Importing this registers the rule of every op."""

from jigo.compiler import elementary  # noqa: F401
