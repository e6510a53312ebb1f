"""The conventions of the source that neither ruff nor import-linter holds."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "jigo"
MODULES = {path.relative_to(SOURCE).as_posix(): ast.parse(path.read_bytes()) for path in sorted(SOURCE.rglob("*.py"))}
# Private by their spelling alone: NamedTuple's methods, and the cache of numba's that diagnostics/jit.py replaces.
OF_LIBRARIES = {"_replace", "_asdict", "_fields", "_make", "_cache"}


def type_names(module):
    """Its classes and aliases. A TypeVar is no type, and a private name is seen nowhere else."""
    for node in module.body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield node.name
        elif isinstance(node, ast.Assign) and not ast.unparse(node.value).startswith("TypeVar("):
            yield from re.findall(r"^[A-Z][a-z]\w*$", ast.unparse(node.targets[0]))


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def foreign_private_names(module):
    """Those that it imports, or reaches on another object, though none of its own classes has them."""
    own, used = set(OF_LIBRARIES), []
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef):
            own.add(node.name)
        elif isinstance(node, ast.Attribute) and is_private(node.attr):
            if ast.unparse(node.value) in ("self", "cls", "super()"):
                own.add(node.attr)
            else:
                used.append(node.attr)
        elif isinstance(node, ast.ImportFrom):
            used += [each.name for each in node.names if is_private(each.name)]
    return sorted(set(used) - own)


def test_no_type_name_is_defined_twice():
    places = defaultdict(list)
    for path, module in MODULES.items():
        for name in type_names(module):
            places[name].append(path)
    assert places["Fit"] == ["posterior/model_fit.py"] and places["Loss"] == ["distributions/univariate.py"]
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_no_module_reaches_into_anothers_private_names():
    planted = ast.parse("from a import _b\nother._c, other._d, self._d")
    assert foreign_private_names(planted) == ["_b", "_c"]
    assert {path: names for path, module in MODULES.items() if (names := foreign_private_names(module))} == {}


def test_the_architecture_page_names_every_package_and_no_missing_file():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    files = [f"/{path.relative_to(ROOT).as_posix()}" for path in ROOT.glob("[bst]*/**/*.py*")]
    named = re.findall(r"`([\w/]+(?:\.pyi?|/))`", page)
    assert [name for name in named if not any(f"/{name}" in file for file in files)] == []
    packages = {Path(path).parent.name for path in MODULES} - {""}
    assert [name for name in sorted(packages) if not re.search(rf"[`/]{name}[`/]", page)] == []
