"""Copies the docs to website/pages for `make docs`, adding the gallery's pictures, the reference and the changelog."""

import ast
import inspect
import re
import shutil
from pathlib import Path

import jigo as jg

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "website" / "pages"
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Each page of the reference, and the packages whose public names it holds. The last takes the rest.
SECTIONS = {
    "Analyses": ("analyses",),
    "Models": ("model", "expr", "tables", "elicitation"),
    "Distributions": ("distributions",),
    "Fits and posteriors": ("api", "posterior", "queries", "errors"),
    "Theory": ("",),
}
# What the analyses give back, which users never build.
RESULTS = ["regression.regression.Regression", "forecasting.forecast.Forecast", "forecasting.impact.Impact"]
RESULTS += ["forecasting.backtest.Backtest", "experiments.experiment.ExperimentResult"]


def reference():
    pages = {
        title: [f"# {title}", "Each of these is used as `jg.name`, after `import jigo as jg`."] for title in SECTIONS
    }
    for name in sorted(jg.__all__, key=str.lower):
        member = getattr(jg, name)
        if inspect.isclass(member) or inspect.isfunction(member):
            module, entry = member.__module__, f"::: {member.__module__}.{member.__name__}"
        else:
            module, entry = "jigo.expr", f"## {name}\n\nWorks on each element of numbers, columns and quantities."
        title = next(title for title, packages in SECTIONS.items() if module.removeprefix("jigo.").startswith(packages))
        pages[title].append(entry)
    pages["Analyses"] += [f"::: jigo.analyses.{each}" for each in RESULTS]
    return {f"reference-{title.split()[0].lower()}.md": "\n\n".join(parts) for title, parts in pages.items()}


def with_pictures(text):
    """A block that ends in an expression is followed by the figure that it gives."""
    namespace = {"__name__": "gallery"}

    def shown(block):
        *statements, last = ast.parse(block[1]).body
        if not isinstance(last, ast.Expr):
            exec(block[1], namespace)
            return block[0]
        exec(ast.unparse(ast.Module(statements, [])), namespace)
        (PAGES / (path := f"images/gallery-{block.start()}.png")).write_bytes(eval(ast.unparse(last), namespace).png())
        return f"{block[0]}\n\n![The plot that this code draws]({path})"

    return BLOCK.sub(shown, text)


if __name__ == "__main__":
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES)
    made = {
        "gallery.md": with_pictures((PAGES / "gallery.md").read_text(encoding="utf-8")),
        "changelog.md": (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").replace("](docs/", "]("),
    }
    for name, text in (made | reference()).items():
        (PAGES / name).write_text(text, encoding="utf-8")
