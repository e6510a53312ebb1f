"""Dataclasses for jigo's own use, at a third of the cost.

A frozen dataclass compiles six methods as its module is imported, which was half of the time to import jigo.
"""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Instance = TypeVar("Instance")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[Instance]) -> type[Instance]:
    """A dataclass that is equal only to itself, and that the type checker alone keeps frozen."""
    return dataclass(eq=False, repr=False)(cls)
