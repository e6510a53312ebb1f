"""What a posterior knows of its data, in plain values, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from jigo.model.plain import labels_from, plain_labels
from jigo.storage.updating import Batch, Record, Statistics
from jigo.tables import Keys, Labels
from jigo.tables.stored import Matrix, Stored


def plain_record(record: Record) -> dict[str, Any]:
    return {
        "columns": {name: plain_column(each) for name, each in record.columns.items()},
        "groups": {key: {x: plain_column(each[x]) for x in each} for key, each in record.groups.items()},
        "frozen": [[place, np.asarray(values)] for place, values in record.frozen.items()],
        "batches": [{"id": each.id, "rows": each.rows} for each in record.batches],
        "counts": record.counts,
        "statistics": {
            name: {"arrays": each.arrays, "log_constant": each.log_constant, "digest": each.digest}
            for name, each in record.statistics.items()
        },
    }


def record_from(plain: dict[str, Any]) -> Record:
    return Record(
        {name: column_from(each) for name, each in plain["columns"].items()},
        dict(plain["frozen"]),
        tuple(Batch(each["id"], each["rows"]) for each in plain["batches"]),
        plain["counts"],
        {name: Statistics(s["arrays"], s["log_constant"], s["digest"]) for name, s in plain["statistics"].items()},
        {key: {x: column_from(each[x]) for x in each} for key, each in plain.get("groups", {}).items()},
    )


def plain_column(column: Stored) -> dict[str, Any]:
    if isinstance(column, Keys):
        labels = {"labels": list(column.labels), "spelling": column.labels.spelling}
        return {"kind": "keys", "values": column.codes, **labels, "ordered": column.ordered}
    if isinstance(column, Matrix):
        return {"kind": "matrix", "values": column.values, "labels": plain_labels(column.labels)}
    return {"kind": "numbers", "values": column}


def column_from(plain: dict[str, Any]) -> Stored:
    values = plain["values"]
    if plain["kind"] == "keys":
        labels = Labels(plain["labels"], plain.get("spelling", ""))
        return Keys(values.astype(np.intp, copy=False), labels, plain["ordered"])
    return Matrix(values, labels_from(plain["labels"])) if plain["kind"] == "matrix" else values
