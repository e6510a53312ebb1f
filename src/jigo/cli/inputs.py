"""A table, a model or a graph, from the way in which the command line names it."""

from __future__ import annotations

import os
import re
import runpy
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from jigo.errors import JigoError
from jigo.model import Model
from jigo.tables import read

if TYPE_CHECKING:
    from jigo.reasoning import Graph

_MODEL = re.compile(r"(.*\.py)(?::(\w+))?", re.DOTALL)


@contextmanager
def table(options: dict[str, Any]) -> Iterator[os.PathLike]:
    """Takes the file, and the flags for reading it, out of the options."""
    how = {name: options.pop(name, None) for name in ("decimal", "totals", "sheet", "encoding", "dates", "labels")}
    path, ending = options.pop("data", "-"), options.pop("format", "csv")
    source = read(path, **how)
    if "future" in options:
        options["future"] = read(options["future"], **how | {"sheet": None})
    is_pipe = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    if path != "-" and not is_pipe:
        yield source
        return
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise JigoError("There is no table. Name a file, or pipe one in.")
    # A big table is read more than once, which a pipe does not allow.
    with tempfile.TemporaryDirectory() as folder:
        with open(copy := os.path.join(folder, f"input.{ending}"), "wb") as file:
            shutil.copyfileobj(open(path, "rb") if is_pipe else sys.stdin.buffer, file)  # noqa: SIM115
        yield replace(source, path=copy)


def metrics(given: list[str], flag: str) -> list[dict[str, Any]]:
    """Each column, with the KEY=VALUE that follow it, as `jg.Metric`'s keywords."""
    found: list[dict[str, Any]] = []
    for text in given:
        key, is_option, value = text.partition("=")
        if not is_option or not found or key == "column":
            found.append({"column": value if key == "column" and is_option else text})
            continue
        try:
            found[-1][key] = float(value) if key in ("weight", "tolerance", "margin", "cap") else value
        except ValueError:
            raise JigoError(f"In --{flag}, {key} is {value!r}, but must be a number.") from None
    return found


def limits(given: list, flag: str) -> Any:
    """One share for all, or a share for each of some labels."""
    if all(isinstance(each, tuple) for each in given):
        return dict(given)
    if len(given) > 1:
        raise JigoError(f"--{flag} takes one share for all, or pairs such as A=0.1 B=0.2, but not both.")
    return given[0]


def model(text: str) -> Model:
    """The one model that a Python file defines, or the one that is named after a colon."""
    if not (match := _MODEL.fullmatch(text)) or not os.path.isfile(match[1]):
        raise JigoError(f"There is no Python file {text!r}. Give one with a @jg.model function, as MODEL.py[:NAME].")
    path, name = match.groups()
    sys.path.insert(0, folder := os.path.dirname(os.path.abspath(path)))
    try:
        with redirect_stdout(sys.stderr):
            defined = runpy.run_path(path)
    except (Exception, SystemExit) as error:
        lines = [f", line {x.lineno}" for x in traceback.extract_tb(error.__traceback__) if x.filename == path]
        raise JigoError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
    models = {key: each for key, each in defined.items() if isinstance(each, Model)}
    if not models:
        raise JigoError(f"{path} defines no model. Decorate a function with @jg.model.")
    if name not in models and (name or len(models) > 1):
        raise JigoError(f"The models in {path} are {', '.join(models)}. Name one, as in {path}:{next(iter(models))}.")
    return models[name or next(iter(models))]


def graph(text: str) -> Graph:
    """A model's, or that of chains of arrows such as "a, b -> c -> d; a -> e"."""
    from jigo.reasoning import Graph

    if _MODEL.fullmatch(text):
        return Graph.of(model(text))
    parents: dict[str, list[str]] = {}
    for chain in filter(str.strip, re.split(r"[;\n]", text)):
        earlier: list[str] = []
        for link in chain.split("->"):
            names = [name.strip() for name in link.split(",")]
            if not all(re.fullmatch(r"[^\s<>]+", name) for name in names):
                raise JigoError(f"{chain.strip()!r} is not a chain of arrows. Write a graph as 'a, b -> c; c -> d'.")
            for name in names:
                parents[name] = list(dict.fromkeys([*parents.get(name, ()), *earlier]))
            earlier = names
    return Graph(parents)
