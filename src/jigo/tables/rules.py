"""A user's answers to what the cells of a table leave open."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Rules(NamedTuple):
    """The options of `read` that hold for any container."""

    dates: str | None = None
    labels: str | None = None
    decimal: str | None = None
    totals: str | None = None


class Ruled(dict[Any, Any]):
    """Columns, with the rules by which a Table is to read them. `names` also lists any that are repeated."""

    def __init__(self, columns: Mapping[Any, Any], rules: Rules, names: Sequence[Any] = ()) -> None:
        super().__init__(columns)
        self.rules, self.names = rules, list(names or columns)

    def __or__(self, other: Any) -> Any:
        return Ruled({**self, **other}, self.rules)


class Joined(Ruled):
    """Rows that have the columns of some second tables too. `groups` holds each of those whole, by its key column."""

    def __init__(self, columns: Mapping[Any, Any], rules: Rules, groups: dict[str, Any]) -> None:
        super().__init__(columns, rules)
        self.groups = groups

    def __or__(self, other: Any) -> Any:
        """A column that is replaced no longer comes from a second table."""
        kept = {
            key: Ruled({name: x for name, x in table.items() if name not in other}, self.rules)
            for key, table in self.groups.items()
            if key not in other
        }
        return Joined({**self, **other}, self.rules, kept)


def option(name: str, value: str, of: str = "path") -> str:
    """How to give one of `read`'s options, in Python and to the command."""
    return f"jg.read({of}, {name}={value!r}) or --{name} {value if value.isalnum() else repr(value)}"
