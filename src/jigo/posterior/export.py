"""Tables in the types of other libraries, which are imported only if they are asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from jigo.extras import optional_import
from jigo.posterior.arguments import require_choice
from jigo.posterior.by_label import label_text

BACKENDS = ("pandas", "polars", "pyarrow")


def data_frame(columns: Mapping[str, Any], backend: str) -> Any:
    require_choice("backend", backend, BACKENDS)
    library = optional_import(backend)
    if backend == "pandas":  # as objects, so that whole-number labels beside a None stay whole
        return library.DataFrame(
            {
                k: library.Series(v, dtype=object) if k == "label" and isinstance(v, list) else v
                for k, v in columns.items()
            }
        )
    # A column of these has one type, so labels of several types become text.
    labels = columns.get("label", ())
    if len({type(label) for label in labels} - {type(None)}) > 1 or any(isinstance(label, tuple) for label in labels):
        columns = {**columns, "label": [None if label is None else label_text(label) for label in labels]}
    return library.DataFrame(columns) if backend == "polars" else library.table(columns)
