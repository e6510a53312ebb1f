"""A result as text, JSON and CSV."""

import csv
import io
import json
from typing import Any

from jigo.analyses.wording import plain
from jigo.files import replacing


def tabulated(result: Any, shown: Any, prob: float) -> dict[str, Any]:
    """Any other result, whose table is `shown`, in the layout of an analysis's `to_dict`."""
    grid, columns = getattr(result, "grid", None), shown.to_dict()
    reading, notes = (grid.title, grid.notes) if grid else getattr(result, "about", ("", []))
    table = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    options = {} if shown is result else {"prob": prob}
    return plain({"reading": reading, "table": table, "notes": notes, "options": options})


def print_json(content: dict[str, Any]) -> None:
    """In ASCII, so that it is valid whatever the terminal's encoding."""
    print(json.dumps(content, indent=2, allow_nan=False))


def write_csv(table: list[dict[str, Any]], path: str) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([*map(_inert, row)] for row in (*table[:1], *(each.values() for each in table)))
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # without the mark, Excel assumes a local encoding


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    cell = ", ".join(map(str, cell)) if isinstance(cell, list) else cell
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell
